import { useState } from "preact/hooks";
import { FormDialog } from "../ui/dialog";
import { SelectField } from "../ui/fields";
import {
  allFeeds,
  chooseFeed,
  placesFor,
  placesName,
  sensorsOf,
  valuesOf,
  type Wishes,
} from "./feed";
import { timesOf, type Catalog } from "./relations";

interface Props {
  catalog: Catalog;
  wishes: Wishes;
  onChange: (wishes: Wishes) => void;
  onClose: () => void;
}

export function FeedDialog({ catalog, wishes: initial, onChange, onClose }: Props) {
  const [wishes, setWishes] = useState(initial);
  const feeds = allFeeds(catalog);
  const feed = chooseFeed(catalog, wishes) ?? feeds[0];
  const stream = catalog.relations.find(({ name }) => name === feed?.stream);
  if (!feed || !stream) return null;
  const options = (names: string[]) => names.map((name) => ({ value: name, label: name }));
  const wish = (more: Wishes) => setWishes({ ...wishes, stream: feed.stream, ...more });
  const field = (label: string, key: "time" | "sensor" | "value", names: string[]) => (
    <SelectField
      label={label}
      options={options(names)}
      value={feed[key]}
      onChange={(name) => wish({ [key]: name })}
    />
  );
  return (
    <FormDialog
      title="Sensors on the map"
      verb="Show"
      action={() => Promise.resolve({ ...wishes, stream: feed.stream }).then(onChange)}
      onClose={onClose}
    >
      <div class="pair">
        <SelectField
          label="Readings"
          options={options(feeds.map((each) => each.stream))}
          value={feed.stream}
          onChange={(name) => setWishes({ stream: name })}
        />
        {field("Time", "time", timesOf(stream))}
        {field("Sensor", "sensor", sensorsOf(catalog, stream))}
        {field("Value", "value", valuesOf(stream, feed.sensor))}
        <SelectField
          label="Position"
          options={options(placesFor(catalog, stream, feed.sensor).map(placesName))}
          value={placesName(feed.places)}
          onChange={(places) => wish({ places })}
        />
        <SelectField<string | null>
          label="History"
          options={[
            ...options(catalog.sketches.map(({ name }) => name)),
            { value: null, label: "No sketch" },
          ]}
          value={feed.sketch}
          onChange={(sketch) => wish({ sketch })}
        />
      </div>
      <small>This browser remembers the choice.</small>
    </FormDialog>
  );
}
