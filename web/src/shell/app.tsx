import { FileQuestionMark, TriangleAlert, Unplug } from "lucide-preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { AlertsPage } from "../alerts/alerts-page";
import { followAlerts } from "../alerts/feed";
import { AlertPopups } from "../alerts/popups";
import { reachable, requestText, signedOut } from "../api/client";
import { loadSession, me } from "../api/session";
import { CameraPage } from "../cameras/camera-page";
import { tileShape } from "../cameras/cameras";
import { CamerasPage } from "../cameras/cameras-page";
import { CatalogPage } from "../catalog/catalog-page";
import { followHealth, health } from "../health/feed";
import { HealthPage } from "../health/health-page";
import { sleep, usePolled } from "../lib/poll";
import { href, route } from "../lib/router";
import { MapPage } from "../map/map-page";
import { newTokens } from "../sql/new-tokens";
import { SqlPage } from "../sql/sql-page";
import { Button } from "../ui/button";
import { Empty, Loaded } from "../ui/states";
import { Navigation } from "./navigation";
import { NewTokenDialog } from "./new-token-dialog";
import { SignIn } from "./sign-in";

function CurrentPage() {
  const [thrown] = useErrorBoundary() as [unknown, unknown];
  const [page = "", name] = route.value;
  if (thrown) {
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Empty icon={TriangleAlert} title="This page ran into a fault" action={reload}>
        {thrown instanceof Error && thrown.message}
      </Empty>
    );
  }
  switch (page) {
    case "":
    case "cameras":
      return name ? <CameraPage name={name} /> : <CamerasPage />;
    case "map":
      return <MapPage />;
    case "alerts":
      return <AlertsPage />;
    case "sql":
      return <SqlPage />;
    case "catalog":
      return <CatalogPage />;
    case "health":
      return <HealthPage />;
    default:
      return (
        <Empty icon={FileQuestionMark} title="No such page">
          <a href={href("cameras")}>Go to the cameras</a>
        </Empty>
      );
  }
}

function Shell() {
  const main = useRef<HTMLElement>(null);
  const address = href(...route.value);
  const first = useRef(address);
  useEffect(() => {
    const stop = new AbortController();
    void followHealth(stop.signal);
    void followAlerts(stop.signal);
    return () => stop.abort();
  }, []);
  useEffect(() => {
    // After a link, the keyboard carries on in the new page.
    if (first.current !== address) main.current?.focus();
    first.current = "";
  }, [address]);

  return (
    <div class="shell" style={tileShape(health.value.data?.cameras ?? [])}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Navigation />
      <main ref={main} tabIndex={-1}>
        <CurrentPage key={address} />
      </main>
      <AlertPopups />
    </div>
  );
}

/** Shown while the server is away, and asks for it until it answers. */
function Reconnecting() {
  useEffect(() => {
    const stop = new AbortController();
    void (async () => {
      while (!stop.signal.aborted) {
        await sleep(1000, stop.signal);
        await requestText("/v1/me", { signal: stop.signal, seconds: 10 }).catch(() => undefined);
      }
    })();
    return () => stop.abort();
  }, []);
  return (
    <div class="offline" role="alert">
      <Unplug />
      No answer from the server. Trying again…
    </div>
  );
}

export function App() {
  const session = usePolled((signal) => loadSession(signal).then(() => true), 60_000);
  return (
    <div class={reachable.value ? "app" : "app away"}>
      {!reachable.value && <Reconnecting />}
      {signedOut.value ? (
        <SignIn />
      ) : me.value ? (
        <Shell />
      ) : (
        <Loaded from={session}>{() => null}</Loaded>
      )}
      {/* Outside the shell, which goes when a new token ends this session. */}
      {newTokens.value.length > 0 && <NewTokenDialog />}
    </div>
  );
}
