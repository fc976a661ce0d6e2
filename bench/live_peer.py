"""The peer on live cameras: a thread for each, and one session of the model for all.

    python live_peer.py MODEL SETTINGS_JSON FOLDER URL...

It prints a line once every camera has given a frame. At SIGTERM, it saves each camera's tracks, and
when it read each frame, in FOLDER.
"""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import peer  # before NumPy, whose threads it limits

# isort: split
import cv2
import numpy as np
import onnxruntime


class Camera(threading.Thread):
    def __init__(
        self, url: str, session: onnxruntime.InferenceSession, settings: peer.Settings
    ) -> None:
        super().__init__(daemon=True)
        self.url, self.session, self.settings = url, session, settings
        self.stops = False
        self.looked: list[tuple[int, float]] = []
        self.tracks = np.empty((0, 6))

    def run(self) -> None:
        video = peer.open_video(self.url)
        fps = video.get(cv2.CAP_PROP_FPS)
        looks = self._looks(peer.pictures(video, self.settings.stride))
        tracks = peer.track(looks, peer.make_tracker(self.settings, fps), self.settings)
        self.tracks = peer.fill_gaps(tracks, self.settings, fps)

    def _looks(
        self, pictures: Iterator[tuple[int, peer.Array]]
    ) -> Iterator[tuple[int, peer.Array]]:
        source = self.session.get_inputs()[0]
        yolox = peer.Yolox(*source.shape[2:])
        for frame, picture in pictures:
            if self.stops:
                return
            scale = yolox.prepare(picture)
            output = self.session.run(None, {source.name: yolox.canvas})[0]
            self.looked.append((frame, time.time()))
            yield frame, yolox.people(output, scale, self.settings.min_score)


def main(model: str, settings_json: str, folder: str, *urls: str) -> None:
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    settings = peer.Settings(**json.loads(settings_json))
    peer.make_tracker(settings, 1)  # imports its library
    session = peer.open_session(model)
    cameras = [Camera(url, session, settings) for url in urls]
    for camera in cameras:
        camera.start()
    while not all(camera.looked or not camera.is_alive() for camera in cameras):
        time.sleep(0.1)
    print("reading", flush=True)
    stop.wait()
    for camera in cameras:
        camera.stops = True
    for number, camera in enumerate(cameras):
        camera.join()
        np.savez(Path(folder, f"{number}.npz"), tracks=camera.tracks, looked=camera.looked)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
