import { Code, Pencil, Play, Trash2, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { ApiError } from "../api/client";
import { denied } from "../api/session";
import { identifier, literal, query } from "../api/sql";
import { plural } from "../lib/format";
import { useAction, usePolled } from "../lib/poll";
import { BROWSER_ZONE, clock, fullDay } from "../lib/time-zone";
import type { Feed } from "../sensors/feed";
import type { Readings } from "../sensors/readings";
import { Button } from "../ui/button";
import { SqlDetails } from "../ui/sql-text";
import { ErrorNote } from "../ui/states";
import { AreaSql, RemoveArea, RenameArea, type DialogProps } from "./area-dialogs";
import { RECENT, setWeightSql } from "./area-sql";
import { AREA_ROLE, cannotRun, planOf, remake, runsOn, type Area } from "./areas";
import { hasHistory, loadCourse, viewsServe, type Course } from "./course";
import { CourseChart, Figures } from "./course-chart";
import { useWeight, WeightSlider } from "./weight";

const DIALOGS = { sql: AreaSql, rename: RenameArea, remove: RemoveArea };

function sketchSql({ stream, sensor, time, value }: Feed): string {
  return `CREATE SKETCH ${identifier(`usual_${value}`)} ON ${identifier(stream)} (${[sensor, time, value].map(identifier).join(", ")})
  WITH (period = '1 day', step = '5 minutes', time_zone = ${literal(BROWSER_ZONE)});`;
}

/** Where the forecast comes from, or why there is none. */
function Origin({ course, feed }: { course: Course; feed: Feed }) {
  if (feed.sketch === null) {
    return (
      <>
        <p>Only raw values: the usual, refined and forecast ones need a sketch of the history.</p>
        <SqlDetails sql={sketchSql(feed)} editable />
      </>
    );
  }
  if (course.minutes.length === 0) return null;
  if (!hasHistory(course)) {
    return (
      <p>Only raw values: the sketch {feed.sketch} has too little history of these sensors.</p>
    );
  }
  if (!course.forecast) return <p>No forecast: no past day in {feed.sketch} has these minutes.</p>;
  const day = <b>{fullDay(course.forecast.day, feed.zone)}</b>;
  return (
    <p>
      The forecast follows {feed.daily ? <>{day}, the day</> : <>the period from {day}, the one</>}{" "}
      that was most like the last {RECENT / 60} minutes.
    </p>
  );
}

interface Props extends DialogProps {
  /** Views are being made or dropped, so nothing must ask for them. */
  changing: boolean;
  /** Why a new area's views could not be made. */
  failure: ApiError | undefined;
  /** Resolves once the areas have been read again. */
  reload: () => Promise<void>;
}

function troubleOf({ stored }: Area): ApiError | undefined {
  const stopped = stored?.parts.find(({ relation }) => relation.trouble !== null)?.relation;
  return (
    stopped && new ApiError(`The view ${stopped.name} has stopped: ${stopped.trouble ?? ""}`, "sql")
  );
}

function Body(props: Props & { readings: Readings; header: (facts: string) => ComponentChildren }) {
  const { area, readings, change, changing } = props;
  const { feed } = readings;
  const served = viewsServe(area, readings);
  const blocked = cannotRun(feed);
  const keep = async (weight: number) => {
    await query(setWeightSql(area.prefix, weight));
    await props.reload();
  };
  const slider = useWeight(area.weight, served && !blocked ? keep : null);
  const { weight } = slider;
  const last = useRef<Course>(undefined);
  const { data: course, error } = usePolled(
    async (signal) =>
      (last.current = await loadCourse(area, weight, readings, last.current, signal)),
    changing && area.stored ? null : served ? 1000 : 2000,
    [weight, feed],
  );
  const starting = useAction();
  const start = () =>
    starting.run(() =>
      change(() => remake(area, planOf({ ...area, weight }, readings)), area.prefix),
    );
  const trouble = starting.error ?? props.failure ?? slider.error ?? troubleOf(area) ?? error;
  const latest = course?.minutes.at(-1);
  const facts = [
    course && plural(course.sensors, "sensor"),
    latest && `at ${clock(latest.ts, feed.zone)}`,
  ];
  return (
    <>
      {props.header(facts.filter(Boolean).join(" · "))}
      <div class="area-body">
        {trouble && trouble.code !== "unreachable" && <ErrorNote error={trouble} />}
        <div class="area-figures">
          {course && <Figures course={course} weight={weight} feed={feed} />}
          {course && hasHistory(course) && <WeightSlider {...slider} disabled={changing} />}
        </div>
        <div class={course || error ? "area-chart" : "area-chart shimmer"}>
          {course && latest && <CourseChart course={course} weight={weight} feed={feed} />}
          {course && !latest && <p class="empty muted">No minute with readings has ended yet.</p>}
        </div>
        <div class="area-notes">
          {course && <Origin course={course} feed={feed} />}
          {served && weight !== area.weight && blocked && (
            <p>This weight is only for your chart.</p>
          )}
          {changing && !area.stored && <p role="status">Starting the views…</p>}
          {!served && !changing && (
            <div class="toolbar">
              <p class="grow">
                This chart comes from one-shot queries{area.stored ? "" : ", and is not kept"}.{" "}
                {blocked}
              </p>
              {!blocked && (
                <Button icon={Play} busy={starting.busy} onClick={start}>
                  Start the views
                </Button>
              )}
            </div>
          )}
        </div>
      </div>
    </>
  );
}

export function AreaPanel(props: Props) {
  const { area, readings, onClose } = props;
  const [dialog, setDialog] = useState<keyof typeof DIALOGS | null>(null);
  const Dialog = dialog && DIALOGS[dialog];
  const fits = readings && (area.stored?.stream === undefined || runsOn(area, readings.feed));
  const blocked = denied(AREA_ROLE);
  const header = (facts: string) => (
    <header>
      <h2>{area.name}</h2>
      <span class="muted grow">{facts}</span>
      {fits && (
        <Button icon={Code} look="quiet" label="SQL of the area" onClick={() => setDialog("sql")} />
      )}
      {area.stored && fits && (
        <Button
          icon={Pencil}
          look="quiet"
          label="Rename the area"
          blocked={blocked}
          onClick={() => setDialog("rename")}
        />
      )}
      {area.stored && (
        <Button
          icon={Trash2}
          look="quiet"
          label="Remove the area"
          blocked={blocked}
          onClick={() => setDialog("remove")}
        />
      )}
      <Button icon={X} look="quiet" label="Close the area" onClick={onClose} />
    </header>
  );
  return (
    <section class="card area-panel" aria-label="Area">
      {fits ? (
        <Body {...props} readings={readings} header={header} />
      ) : (
        <>
          {header("")}
          <p class="card-body muted">The readings of this area are not those on the map.</p>
        </>
      )}
      {Dialog && <Dialog {...props} onClose={() => setDialog(null)} />}
    </section>
  );
}
