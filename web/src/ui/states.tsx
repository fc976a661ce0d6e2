import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { ApiError } from "../api/client";
import { sentence } from "../lib/format";
import type { Polled } from "../lib/poll";
import { maskUrls } from "../lib/secrets";
import { Button } from "./button";

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
  action?: ComponentChildren;
}) {
  return (
    <div class="empty">
      <span class="empty-icon">
        <props.icon />
      </span>
      <h2>{props.title}</h2>
      {props.children && <p>{props.children}</p>}
      {props.action}
    </div>
  );
}

export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <div class="empty loading" role="status">
      <LoaderCircle class="spin" />
      {label}
    </div>
  );
}

export function ErrorNote({ error }: { error: ApiError }) {
  return (
    <div class="note bad" role="alert">
      <CircleAlert />
      <div>
        <p>{sentence(maskUrls(error.message))}</p>
        {error.hint && <p class="muted">{sentence(maskUrls(error.hint))}</p>}
      </div>
    </div>
  );
}

/** What was loaded, or why it is not there. Data that has gone stale says so above itself. */
export function Loaded<T>(props: { from: Polled<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, reload } = props.from;
  if (data !== undefined) {
    return (
      <>
        {error && error.code !== "unreachable" && <ErrorNote error={error} />}
        {props.children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  return (
    <Empty
      icon={CircleAlert}
      title="This could not be loaded"
      action={<Button onClick={reload}>Try again</Button>}
    >
      {sentence(maskUrls(error.message))}
    </Empty>
  );
}
