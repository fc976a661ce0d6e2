import { Cctv, Download, Info } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { asApiError, requestBlob } from "../api/client";
import { cellText } from "../api/sql";
import type { Cell } from "../api/types";
import { NotRecorded } from "../cameras/not-recorded";
import { cameraNamed } from "../health/feed";
import { sentence } from "../lib/format";
import { href } from "../lib/router";
import { maskUrls } from "../lib/secrets";
import { Dialog } from "./dialog";
import { Still } from "./still";

/** Something that a camera saw: an alert, or a row of a result. */
export interface Moment {
  title: string;
  camera: string | null;
  snapshot: string | null;
  clip: string | null;
  values: [name: string, value: Cell][];
}

export function ClipDialog({ moment, onClose }: { moment: Moment; onClose: () => void }) {
  const { title, camera, snapshot, values } = moment;
  // A clip that is playing goes on, even once it has become too old to ask for.
  const known = useRef(moment.clip);
  const clip = (known.current = moment.clip ?? known.current);
  const [trouble, setTrouble] = useState<string>();
  // A video element does not say why it failed, so ask again.
  const explain = (url: string) => {
    requestBlob(url).then(
      () => setTrouble("This browser cannot play the clip. Download it instead."),
      (thrown: unknown) => setTrouble(`No clip. ${sentence(asApiError(thrown).message)}`),
    );
  };
  return (
    <Dialog title={title} wide onClose={onClose}>
      <div class="dialog-body stack">
        {clip && !trouble ? (
          <video
            src={clip}
            controls
            autoplay
            muted
            loop
            playsInline
            onError={() => explain(clip)}
          />
        ) : (
          snapshot && <Still url={snapshot} alt={title} />
        )}
        {trouble && (
          <div class="note" role="status">
            <Info />
            <p>{trouble}</p>
          </div>
        )}
        {(!clip || trouble) && <NotRecorded camera={cameraNamed(camera)} />}
        <dl class="facts">
          {values.map(([name, value], index) => (
            <div key={index}>
              <dt>{name}</dt>
              <dd>{value === null ? <i class="null">NULL</i> : maskUrls(cellText(value))}</dd>
            </div>
          ))}
        </dl>
      </div>
      {(camera ?? clip) && (
        <footer>
          {camera && (
            <a class="button" href={href("cameras", camera)} onClick={onClose}>
              <Cctv />
              Open camera
            </a>
          )}
          {clip && (
            <a class="button" href={clip} download="clip.mp4">
              <Download />
              Download clip
            </a>
          )}
        </footer>
      )}
    </Dialog>
  );
}
