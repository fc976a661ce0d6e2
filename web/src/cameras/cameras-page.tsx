import { Cctv, Plus, SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import { denied } from "../api/session";
import type { Camera } from "../api/types";
import { useZones, zonesOf, type Zone } from "../counters/zones";
import { count } from "../lib/format";
import { href } from "../lib/router";
import { Button } from "../ui/button";
import { SearchField, SelectField } from "../ui/fields";
import { Page } from "../ui/page";
import { Empty, Loaded } from "../ui/states";
import { Status } from "../ui/status";
import { AddCamera } from "./add-camera";
import { inTrouble, matches, stateOf, titleOf, useCameras } from "./cameras";
import { LiveView } from "./live-view";
import { SMALL_LAYERS } from "./overlay";

/** With more tags than this, they are a list to choose from. */
const MOST_CHIPS = 8;

function Tile({ camera, zones, every }: { camera: Camera; zones: Zone[]; every: number }) {
  return (
    <a class="tile" href={href("cameras", camera.camera)} aria-label={titleOf(camera)}>
      <div class="tile-picture">
        <LiveView camera={camera} zones={zones} layers={SMALL_LAYERS} every={every} />
      </div>
      <div class="tile-foot">
        <div class="tile-text">
          <b>{titleOf(camera)}</b>
          <span>
            {camera.tags?.join(" · ") ||
              (camera.source === titleOf(camera) ? "No tags" : camera.source)}
          </span>
        </div>
        <Status state={stateOf(camera)} />
      </div>
    </a>
  );
}

function Tags(props: {
  all: string[];
  tag: string | null;
  onChange: (tag: string | null) => void;
}) {
  const { all, tag, onChange } = props;
  if (all.length > MOST_CHIPS) {
    const options = [
      { value: null, label: "Any" },
      ...all.map((value) => ({ value, label: value })),
    ];
    return <SelectField inline label="Tag" options={options} value={tag} onChange={onChange} />;
  }
  return (
    <div class="chips" role="group" aria-label="Tags">
      {all.map((name) => (
        <Button
          key={name}
          pressed={name === tag}
          onClick={() => onChange(name === tag ? null : name)}
        >
          {name}
        </Button>
      ))}
    </div>
  );
}

function Wall({ cameras }: { cameras: Camera[] }) {
  const zones = useZones().data ?? [];
  const [search, setSearch] = useState("");
  const [tag, setTag] = useState<string | null>(null);
  const [troubled, setTroubled] = useState(false);
  const tags = [...new Set(cameras.flatMap((camera) => camera.tags ?? []))].sort();
  const troubles = cameras.filter(inTrouble).length;
  const shown = cameras.filter(
    (camera) =>
      matches(camera, search) &&
      (tag === null || camera.tags?.includes(tag)) &&
      (!troubled || inTrouble(camera)),
  );
  const clear = () => {
    setSearch("");
    setTag(null);
    setTroubled(false);
  };
  // The more tiles share the screen, the less often each is fetched.
  const every = Math.min(Math.max(shown.length * 50, 200), 1000);
  return (
    <div class="stack">
      <div class="toolbar">
        <SearchField label="Search cameras" value={search} onChange={setSearch} />
        <Tags all={tags} tag={tag} onChange={setTag} />
        {(troubles > 0 || troubled) && (
          <div class="chips end">
            <Button pressed={troubled} onClick={() => setTroubled(!troubled)}>
              <span class="status bad">{count(troubles)} in trouble</span>
            </Button>
          </div>
        )}
      </div>
      {shown.length === 0 && (
        <Empty
          icon={SearchX}
          title="No camera matches"
          action={<Button onClick={clear}>Show all</Button>}
        />
      )}
      <div class={cameras.length > 12 ? "gallery" : "gallery large"}>
        {shown.map((camera) => (
          <Tile
            key={`${camera.source} ${camera.camera}`}
            camera={camera}
            zones={zonesOf(zones, camera.camera)}
            every={every}
          />
        ))}
      </div>
    </div>
  );
}

export function CamerasPage() {
  const cameras = useCameras();
  const [adding, setAdding] = useState(false);
  const all = cameras.data ?? [];
  const running = all.filter(({ state }) => state === "running").length;
  const add = (
    <Button icon={Plus} look="primary" blocked={denied("admin")} onClick={() => setAdding(true)}>
      Add camera
    </Button>
  );
  const note = (
    <span class="muted">
      {count(running)} of {count(all.length)} running
    </span>
  );
  return (
    <Page title="Cameras" note={all.length > 0 && note} actions={all.length > 0 && add}>
      <Loaded from={cameras}>
        {() =>
          all.length > 0 ? (
            <Wall cameras={all} />
          ) : (
            <Empty icon={Cctv} title="No cameras yet" action={add}>
              Add one by its address, then draw a line on its picture to start counting.
            </Empty>
          )
        }
      </Loaded>
      {adding && <AddCamera others={all} onClose={() => setAdding(false)} />}
    </Page>
  );
}
