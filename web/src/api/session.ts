import { signal } from "@preact/signals";
import { requestJson, requestText, signedOut, signIns } from "./client";
import type { Me, Role } from "./types";

export const me = signal<Me | null>(null);

export async function loadSession(signal?: AbortSignal): Promise<void> {
  const answer = await requestJson<Me | { role: null }>("/v1/me", { signal });
  if (answer.role !== null) me.value = answer;
  signedOut.value = answer.role === null;
}

export async function signIn(token: string): Promise<void> {
  await requestText("/v1/login", { body: { token } });
  signIns.value++;
  await loadSession();
}

export async function signOut(): Promise<void> {
  await requestText("/v1/logout", { body: {} });
  // Nothing that this role was shown stays in memory for the next.
  location.reload();
}

const RANKS: Record<Role, number> = { reader: 1, writer: 2, admin: 3 };

/** Why the user may not do something that needs `role`, or undefined if they may. */
export function denied(role: Role): string | undefined {
  if (me.value && RANKS[me.value.role] >= RANKS[role]) return undefined;
  return role === "admin" ? "Needs an admin token" : "Needs a writer or admin token";
}
