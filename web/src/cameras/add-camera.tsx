import { useState } from "preact/hooks";
import { plainName, query, unusedName } from "../api/sql";
import type { Camera } from "../api/types";
import { go } from "../lib/router";
import { FormDialog } from "../ui/dialog";
import { SqlDetails } from "../ui/sql-text";
import { checkAddress } from "./address";
import { CameraFields } from "./camera-fields";
import { createCameraSql, DEFAULT_RECORD_RETENTION, type CameraForm } from "./camera-sql";

export function AddCamera({ others, onClose }: { others: Camera[]; onClose: () => void }) {
  const [form, setForm] = useState<CameraForm>({
    title: "",
    url: "",
    user: "",
    password: "",
    tags: "",
    latitude: "",
    longitude: "",
    record: "",
    recordRetention: DEFAULT_RECORD_RETENTION,
    retention: "30 days",
  });
  const taken = others.flatMap(({ camera, source }) => [camera, source]);
  const name = unusedName(plainName(form.title) || "camera", taken);
  const add = async () => {
    checkAddress(form.url.trim());
    await query(createCameraSql(name, form, false));
    go("cameras", name);
  };

  return (
    <FormDialog title="Add a camera" verb="Add camera" action={add} onClose={onClose}>
      <CameraFields form={form} onChange={setForm} />
      <SqlDetails sql={createCameraSql(name, form, true)} />
    </FormDialog>
  );
}
