import { computed, signal } from "@preact/signals";
import { stored } from "./stored";

const system = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(system.matches);
system.addEventListener("change", () => (systemIsDark.value = system.matches));

const chosen = stored<string>("theme", "system");

export const dark = computed(() =>
  chosen.value === "system" ? systemIsDark.value : chosen.value === "dark",
);
dark.subscribe((isDark) => (document.documentElement.dataset.theme = isDark ? "dark" : "light"));

/** Switching back to what the system prefers goes back to following it. */
export function switchTheme(): void {
  const wanted = !dark.value;
  chosen.value = wanted === systemIsDark.value ? "system" : wanted ? "dark" : "light";
}

/** A colour of styles/tokens.css, for what is drawn on a canvas. */
export function color(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
