import { Pencil, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { denied } from "../api/session";
import type { Camera } from "../api/types";
import { count, duration, UNKNOWN } from "../lib/format";
import { maskUrls } from "../lib/secrets";
import { Button } from "../ui/button";
import { EditCamera } from "./edit-camera";
import { RemoveCamera } from "./remove-camera";

/** `alone` says that its source has no other camera, which a change would also reach. */
export function CameraFacts({ camera, alone }: { camera: Camera; alone: boolean }) {
  const [dialog, setDialog] = useState<"edit" | "remove" | null>(null);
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
        {camera.live && (
          <Button
            icon={Pencil}
            look="quiet"
            blocked={denied("admin")}
            onClick={() => setDialog("edit")}
          >
            Edit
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
      {dialog === "edit" && <EditCamera camera={camera} onClose={close} />}
      {dialog === "remove" && <RemoveCamera camera={camera} onClose={close} />}
    </section>
  );
}
