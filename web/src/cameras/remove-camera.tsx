import { useState } from "preact/hooks";
import { ApiError, asApiError } from "../api/client";
import { identifier, query } from "../api/sql";
import type { Camera } from "../api/types";
import { loadZones, useZones, type Zone } from "../counters/zones";
import { go } from "../lib/router";
import { FormDialog } from "../ui/dialog";
import { CheckField } from "../ui/fields";
import { SqlText } from "../ui/sql-text";
import { titleOf } from "./cameras";

/** Zones and calibrations belong to a camera's name, so CASCADE leaves them to its next bearer. */
function removeAllSql({ camera, source }: Camera, zones: Zone[]): string {
  const on = `ON ${identifier(camera)}`;
  return [
    `DROP SOURCE ${identifier(source)} CASCADE;`,
    ...zones
      .filter((zone) => zone.camera === camera)
      .map(({ name }) => `DROP ZONE IF EXISTS ${identifier(name)} ${on};`),
    `DROP CALIBRATION IF EXISTS ${on};`,
  ].join("\n");
}

function pointToCheckbox(thrown: unknown): never {
  const { message, code, hint } = asApiError(thrown);
  if (!hint?.includes("CASCADE")) throw thrown;
  throw new ApiError(message, code, "Tick “Also delete…” above to remove those with it.");
}

export function RemoveCamera({ camera, onClose }: { camera: Camera; onClose: () => void }) {
  const [all, setAll] = useState(false);
  const zones = useZones().data ?? [];
  const onlySource = `DROP SOURCE ${identifier(camera.source)};`;
  const remove = async () => {
    if (all) await query(removeAllSql(camera, await loadZones()));
    else await query(onlySource).catch(pointToCheckbox);
    go("cameras");
  };
  return (
    <FormDialog title="Remove this camera?" verb="Remove" danger action={remove} onClose={onClose}>
      <p>
        This deletes all that {titleOf(camera)} has detected, and cannot be undone. Its past alerts
        and its recordings stay.
      </p>
      <CheckField
        label="Also delete its zones and calibration, and the counters, views and rules that read it"
        checked={all}
        onChange={setAll}
      />
      <SqlText sql={all ? removeAllSql(camera, zones) : onlySource} />
    </FormDialog>
  );
}
