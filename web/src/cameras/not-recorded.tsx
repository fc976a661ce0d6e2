import { Info } from "lucide-preact";
import { useState } from "preact/hooks";
import { denied } from "../api/session";
import type { Camera } from "../api/types";
import { Button } from "../ui/button";
import { titleOf } from "./cameras";
import { EditCamera } from "./edit-camera";
import { isUnrecorded } from "./footage";

/** Says why a camera's past cannot be seen, if that is for want of a recording. */
export function NotRecorded({ camera }: { camera: Camera | undefined }) {
  const [editing, setEditing] = useState(false);
  if (!camera) return null;
  return (
    <>
      {isUnrecorded(camera) && (
        <div class="note not-recorded">
          <Info />
          <div>
            <p>
              {titleOf(camera)} is not being recorded, so only its last seconds can be shown or
              played.
            </p>
            <Button blocked={denied("admin")} onClick={() => setEditing(true)}>
              Turn on recording
            </Button>
          </div>
        </div>
      )}
      {editing && <EditCamera camera={camera} onClose={() => setEditing(false)} />}
    </>
  );
}
