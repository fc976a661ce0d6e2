import { useState } from "preact/hooks";
import { plainName, query, unusedName } from "../api/sql";
import type { Camera } from "../api/types";
import { go } from "../lib/router";
import { FormDialog } from "../ui/dialog";
import { SelectField, TextField } from "../ui/fields";
import { SqlDetails } from "../ui/sql-text";
import { createCameraSql, type CameraForm } from "./camera-sql";

const KEEP = ["1 day", "7 days", "30 days"].map((value) => ({ value, label: value }));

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
    recordRetention: "7 days",
    retention: "30 days",
  });
  const field = (key: keyof CameraForm) => ({
    value: form[key],
    onChange: (value: string) => setForm((old) => ({ ...old, [key]: value })),
  });
  const taken = others.flatMap(({ camera, source }) => [camera, source]);
  const name = unusedName(plainName(form.title) || "camera", taken);
  const add = async () => {
    await query(createCameraSql(name, form, false));
    go("cameras", name);
  };
  const position = {
    kind: "number",
    step: "any",
    required: !!form.latitude || !!form.longitude,
  } as const;

  return (
    <FormDialog title="Add a camera" verb="Add camera" action={add} onClose={onClose}>
      <TextField label="Name" placeholder="Front gate" required autofocus {...field("title")} />
      <TextField
        label="Address"
        placeholder="rtsp://192.168.1.20/stream"
        help="RTSP, MJPEG, HLS or /dev/video0. A video file on the server plays in a loop."
        required
        {...field("url")}
      />
      <div class="pair">
        <TextField label="User" {...field("user")} />
        <TextField label="Password" kind="password" {...field("password")} />
      </div>
      <div class="pair">
        <TextField label="Tags" placeholder="outdoor, north" {...field("tags")} />
        <SelectField
          label="Keep detections for"
          options={[...KEEP, { value: "", label: "Ever" }]}
          {...field("retention")}
        />
      </div>
      <div class="pair">
        <TextField label="Latitude" min={-90} max={90} {...position} {...field("latitude")} />
        <TextField label="Longitude" min={-180} max={180} {...position} {...field("longitude")} />
      </div>
      <div class="pair">
        <TextField
          label="Record into"
          placeholder="Not recorded"
          help="A folder on the server"
          {...field("record")}
        />
        <SelectField label="Keep recordings for" options={KEEP} {...field("recordRetention")} />
      </div>
      <SqlDetails sql={createCameraSql(name, form, true)} />
    </FormDialog>
  );
}
