import { SelectField, TextField } from "../ui/fields";
import type { CameraForm } from "./camera-sql";

/** The usual ones, and any other that was set in SQL. */
function periods(stored = "") {
  const all = new Set(["1 day", "7 days", "30 days", stored].filter(Boolean));
  return [...all].map((value) => ({ value, label: value }));
}

interface Props {
  form: CameraForm;
  /** For a camera that exists, the form as it began. */
  stored?: CameraForm;
  onChange: (change: (old: CameraForm) => CameraForm) => void;
}

export function CameraFields({ form, stored, onChange }: Props) {
  const field = (key: keyof CameraForm) => ({
    value: form[key],
    onChange: (value: string) => onChange((old) => ({ ...old, [key]: value })),
  });
  const position = {
    kind: "number",
    step: "any",
    required: !!form.latitude || !!form.longitude,
  } as const;

  return (
    <>
      <TextField
        label="Name"
        placeholder="Front gate"
        required={!stored}
        autofocus
        {...field("title")}
      />
      <TextField
        label="Address"
        placeholder="rtsp://192.168.1.20/stream"
        help="Starts with rtsp:// or http://. Or /dev/video0, or a video file on the server to play in a loop."
        required
        {...field("url")}
      />
      <div class="pair">
        <TextField label="User" {...field("user")} />
        <TextField
          label="Password"
          kind="password"
          placeholder={stored && "Unchanged"}
          {...field("password")}
        />
      </div>
      <div class="pair">
        <TextField label="Tags" placeholder="outdoor, north" {...field("tags")} />
        <SelectField
          label="Keep detections for"
          options={[...periods(stored?.retention), { value: "", label: "Ever" }]}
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
        <SelectField
          label="Keep recordings for"
          options={periods(stored?.recordRetention)}
          {...field("recordRetention")}
        />
      </div>
    </>
  );
}
