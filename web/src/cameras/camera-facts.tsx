import { KeyRound, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { denied } from "../api/session";
import { identifier, literal, query } from "../api/sql";
import type { Camera } from "../api/types";
import { count, duration, UNKNOWN } from "../lib/format";
import { go } from "../lib/router";
import { maskUrls } from "../lib/secrets";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { CheckField, TextField } from "../ui/fields";
import { SqlText } from "../ui/sql-text";
import { titleOf } from "./cameras";

interface DialogProps {
  camera: Camera;
  onClose: () => void;
}

function ChangePassword({ camera, onClose }: DialogProps) {
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const save = async () => {
    const options = `user = ${literal(user)}, password = ${literal(password)}`;
    await query(`ALTER SOURCE ${identifier(camera.source)} SET (${options})`);
  };
  return (
    <FormDialog title="Change the password" verb="Save" action={save} onClose={onClose}>
      <p class="muted">Sightline signs in to {titleOf(camera)} with these.</p>
      <TextField label="User" required autofocus value={user} onChange={setUser} />
      <TextField
        label="Password"
        kind="password"
        required
        value={password}
        onChange={setPassword}
      />
    </FormDialog>
  );
}

function RemoveCamera({ camera, onClose }: DialogProps) {
  const [cascade, setCascade] = useState(false);
  const sql = `DROP SOURCE ${identifier(camera.source)}${cascade ? " CASCADE" : ""};`;
  const remove = async () => {
    await query(sql);
    go("cameras");
  };
  return (
    <FormDialog title="Remove this camera?" verb="Remove" danger action={remove} onClose={onClose}>
      <p>This deletes all that {titleOf(camera)} has detected, and cannot be undone.</p>
      <CheckField
        label="Also delete the counters, views and rules that read it"
        checked={cascade}
        onChange={setCascade}
      />
      <SqlText sql={sql} />
    </FormDialog>
  );
}

/** `alone` says that its source has no other camera, which a change would also reach. */
export function CameraFacts({ camera, alone }: { camera: Camera; alone: boolean }) {
  const [dialog, setDialog] = useState<"password" | "remove" | null>(null);
  const { width, height, fps, latency_seconds: goal } = camera;
  const facts = {
    Source: camera.source,
    Picture: width && height ? `${width} × ${height}` : UNKNOWN,
    "Frames a second": fps === null ? UNKNOWN : count(Number(fps.toFixed(1))),
    Lag: duration(camera.lag_seconds) + (goal === null ? "" : ` of ${duration(goal)}`),
    Priority: count(camera.priority),
    Gaps: count(camera.gaps),
    Recording: camera.recording ? "On" : "Off",
    Tags: camera.tags?.join(", ") || UNKNOWN,
    Address: maskUrls(camera.url ?? UNKNOWN),
  };
  const blocked = denied("admin") ?? (alone ? undefined : "It is one of a group. Use SQL.");
  const close = () => setDialog(null);
  return (
    <section class="card" aria-label="Details">
      <header>
        <h2 class="grow">Details</h2>
        {camera.url?.includes("://") && (
          <Button
            icon={KeyRound}
            look="quiet"
            blocked={blocked}
            onClick={() => setDialog("password")}
          >
            Password
          </Button>
        )}
        <Button icon={Trash2} look="quiet" blocked={blocked} onClick={() => setDialog("remove")}>
          Remove
        </Button>
      </header>
      <dl class="facts">
        {Object.entries(facts).map(([name, value]) => (
          <div key={name} class={name === "Address" ? "long" : ""}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {dialog === "password" && <ChangePassword camera={camera} onClose={close} />}
      {dialog === "remove" && <RemoveCamera camera={camera} onClose={close} />}
    </section>
  );
}
