import {
  Activity,
  Bell,
  Cctv,
  Layers,
  LogOut,
  Map,
  Moon,
  SquareTerminal,
  Sun,
} from "lucide-preact";
import { unseenAlerts } from "../alerts/feed";
import { reachable } from "../api/client";
import { me, signOut } from "../api/session";
import { health } from "../health/feed";
import { sentence } from "../lib/format";
import { useAction } from "../lib/poll";
import { href, route } from "../lib/router";
import { dark, switchTheme } from "../lib/theme";
import { Button } from "../ui/button";
import { Status } from "../ui/status";
import { Brand } from "./brand";

const PAGES = [
  { page: "cameras", label: "Cameras", icon: Cctv },
  { page: "map", label: "Map", icon: Map },
  { page: "alerts", label: "Alerts", icon: Bell },
  { page: "sql", label: "SQL", icon: SquareTerminal },
  { page: "catalog", label: "Catalog", icon: Layers },
  { page: "health", label: "Health", icon: Activity },
];

export function Navigation() {
  const current = route.value[0] || "cameras";
  const state = reachable.value ? health.value.data?.state : "offline";
  const unseen = unseenAlerts.value;
  const leaving = useAction();
  return (
    <div class="sidebar">
      <Brand />
      <nav aria-label="Pages">
        {PAGES.map(({ page, label, icon: Icon }) => (
          <a key={page} href={href(page)} aria-current={page === current ? "page" : undefined}>
            <Icon />
            {label}
            {page === "alerts" && unseen > 0 && (
              <span class="badge" aria-hidden="true">
                {unseen > 99 ? "99+" : unseen}
              </span>
            )}
          </a>
        ))}
      </nav>
      <div class="sidebar-foot">
        <div class="grow">
          {state && <Status state={state} />}
          <small>
            {sentence(me.value?.role ?? "")} · {me.value?.version}
          </small>
        </div>
        <Button
          look="quiet"
          icon={dark.value ? Sun : Moon}
          label={dark.value ? "Use the light theme" : "Use the dark theme"}
          onClick={switchTheme}
        />
        {me.value?.needs_token && (
          <Button
            look="quiet"
            icon={LogOut}
            label="Sign out"
            onClick={() => leaving.run(signOut)}
          />
        )}
      </div>
    </div>
  );
}
