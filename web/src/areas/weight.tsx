import { useId, useRef, useState } from "preact/hooks";
import { asApiError, type ApiError } from "../api/client";
import { percent } from "../lib/format";

/**
 * The weight that the slider shows. `keep` stores it, if it is given: one at a time, and of those
 * that come meanwhile only the last.
 */
export function useWeight(stored: number, keep: ((weight: number) => Promise<void>) | null) {
  const [own, setOwn] = useState<number | null>(null);
  const [error, setError] = useState<ApiError>();
  const queue = useRef({ next: null as number | null, busy: false });
  const settle = async (weight: number) => {
    if (!keep) return;
    const waiting = queue.current;
    waiting.next = weight;
    if (waiting.busy) return;
    waiting.busy = true;
    let kept = weight;
    while (waiting.next !== null) {
      kept = waiting.next;
      waiting.next = null;
      setError(await keep(kept).then(() => undefined, asApiError));
    }
    waiting.busy = false;
    setOwn((shown) => (shown === kept ? null : shown));
  };
  return { weight: own ?? stored, error, move: setOwn, settle };
}

export function WeightSlider(props: ReturnType<typeof useWeight> & { disabled: boolean }) {
  const { weight, move, settle, disabled } = props;
  const id = useId();
  const read = ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
    currentTarget.valueAsNumber / 100;
  return (
    <div class="field weight">
      <label for={id}>Weight of history</label>
      <b aria-hidden="true">{percent(weight)}</b>
      <input
        id={id}
        type="range"
        disabled={disabled}
        min={0}
        max={100}
        step={5}
        value={Math.round(weight * 100)}
        aria-valuetext={percent(weight)}
        onInput={(event) => move(read(event))}
        onChange={(event) => void settle(read(event))}
      />
    </div>
  );
}
