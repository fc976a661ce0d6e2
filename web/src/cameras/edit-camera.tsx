import { useState } from "preact/hooks";
import { identifier, query, select } from "../api/sql";
import type { Camera } from "../api/types";
import { usePolled } from "../lib/poll";
import { Dialog, FormDialog } from "../ui/dialog";
import { SqlDetails, SqlText } from "../ui/sql-text";
import { Loaded } from "../ui/states";
import { checkAddress } from "./address";
import { CameraFields } from "./camera-fields";
import { alterCameraSql, type StoredCamera } from "./camera-sql";
import { titleOf } from "./cameras";
import { readStoredCamera } from "./stored-camera";

const TITLE = "Edit the camera";

function EditForm(props: { stored: StoredCamera; onClose: () => void }) {
  // What someone else changes meanwhile must not count as a change in this form.
  const [stored] = useState(props.stored);
  const [form, setForm] = useState(stored.form);
  const shown = alterCameraSql(stored, form, true);
  const save = async () => {
    if (form.url.trim() !== stored.form.url) checkAddress(form.url.trim());
    if (shown) await query(alterCameraSql(stored, form, false));
  };
  return (
    <FormDialog title={TITLE} verb="Save" action={save} onClose={props.onClose}>
      <CameraFields form={form} stored={stored.form} onChange={setForm} />
      <p class="muted">Its counters and counts stay. It may take a moment to connect again.</p>
      <SqlDetails open sql={shown || "-- Nothing has changed."} />
    </FormDialog>
  );
}

function WhereDefined({ camera, sql }: { camera: Camera; sql: string }) {
  const alter = `ALTER SOURCE ${identifier(camera.source)}`;
  return (
    <>
      <p>
        {titleOf(camera)} is one of a group. It is a row of the query in the source{" "}
        <b>{camera.source}</b>:
      </p>
      <SqlText sql={sql} />
      <p>To change its address, name, tags or position, change that row, and then run:</p>
      <SqlText sql={`${alter} RELOAD;`} />
      <p>Recording and retention are set for the whole group, as in:</p>
      <SqlText sql={`${alter} SET (record = 'recordings');`} />
    </>
  );
}

export function EditCamera({ camera, onClose }: { camera: Camera; onClose: () => void }) {
  const definition = usePolled(async (signal) => {
    const show = `SHOW CREATE SOURCE ${identifier(camera.source)}`;
    return (await select<{ sql: string }>(show, { signal }))[0]?.sql;
  }, 60_000);
  const stored = definition.data && readStoredCamera(camera, definition.data);
  if (stored) return <EditForm stored={stored} onClose={onClose} />;
  if (!definition.data && !definition.error) return null;
  return (
    <Dialog title={TITLE} onClose={onClose}>
      <div class="dialog-body stack">
        <Loaded from={definition}>
          {(sql) => sql && <WhereDefined camera={camera} sql={sql} />}
        </Loaded>
      </div>
    </Dialog>
  );
}
