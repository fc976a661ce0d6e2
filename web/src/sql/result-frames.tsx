import { ImageOff, Play } from "lucide-preact";
import { useState } from "preact/hooks";
import { cellText } from "../api/sql";
import type { Cell, Result } from "../api/types";
import { isUnrecorded } from "../cameras/footage";
import { NotRecorded } from "../cameras/not-recorded";
import { cameraNamed } from "../health/feed";
import { maskUrls } from "../lib/secrets";
import { Button } from "../ui/button";
import { Still } from "../ui/still";
import { momentOf } from "./moments";

const AT_A_TIME = 24;

export function ResultFrames(props: { result: Result; onOpen: (row: Cell[]) => void }) {
  const { columns, rows } = props.result;
  const [shown, setShown] = useState(AT_A_TIME);
  const unrecorded = rows
    .slice(0, shown)
    .map((row) => cameraNamed(momentOf(columns, row).camera))
    .find((camera) => camera && isUnrecorded(camera));
  return (
    <div class="result-frames">
      <NotRecorded camera={unrecorded} />
      <div class="gallery small">
        {rows.slice(0, shown).map((row, index) => {
          const { title, snapshot, values } = momentOf(columns, row, 480);
          const others = values.filter(([name]) => name !== "camera" && name !== "ts");
          const text = others.map(([name, value]) =>
            typeof value === "string" ? value : `${name} ${cellText(value ?? "NULL")}`,
          );
          return (
            <button key={index} type="button" class="tile" onClick={() => props.onOpen(row)}>
              <span class="tile-picture">
                {snapshot ? <Still key={snapshot} url={snapshot} alt="" /> : <ImageOff />}
                {snapshot && <Play class="play" />}
              </span>
              <span class="tile-text">
                <b>{maskUrls(title)}</b>
                <span>{maskUrls(text.join(" · "))}</span>
              </span>
            </button>
          );
        })}
      </div>
      {shown < rows.length && (
        <Button onClick={() => setShown(shown + AT_A_TIME)}>Show more</Button>
      )}
    </div>
  );
}
