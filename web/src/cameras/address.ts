import { ApiError } from "../api/client";
import { MASK } from "../lib/secrets";

const STREAM_OR_DEVICE = /^(?:rtsps?|https?):\/\/.|^\/dev\//i;
const CLEARLY_A_PATH = /^(?:\.{0,2}|~)\/(?!\/)/;
/** A login, a port, or a host's name before a path. */
const HOST_FIRST = /^[^/]*:|^[^/]*[.@][^/]*\/|^\/\//;
const VIDEO_NAME =
  /\.(?:mp4|m4v|mov|mkv|webm|avi|m?2?ts|mpe?g|flv|wmv|ogv|3gp|h?26[45]|hevc|mjpe?g|gif)$/i;

export function isFile(address: string): boolean {
  if (STREAM_OR_DEVICE.test(address)) return false;
  return CLEARLY_A_PATH.test(address) || (VIDEO_NAME.test(address) && !HOST_FIRST.test(address));
}

/** Refuses what the server would take for a file that it is not. */
export function checkAddress(address: string): void {
  if (!STREAM_OR_DEVICE.test(address) && !isFile(address)) {
    throw new ApiError(
      "A camera's address starts with rtsp:// or http://, as in rtsp://192.168.1.20/stream.",
      "invalid",
      "For a video file on the server, give its path, starting with / or ./",
    );
  }
  if (address.includes(MASK)) {
    throw new ApiError(
      `The ${MASK} in the address stands for a part that is never shown.`,
      "invalid",
      "Type that part again, or take it out and fill in User and Password.",
    );
  }
}
