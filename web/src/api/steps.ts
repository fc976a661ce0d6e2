import { sleep } from "../lib/poll";
import { asApiError, reachable } from "./client";
import { query } from "./sql";

export interface Step {
  sql: string;
  undo?: string | undefined;
}

async function undoAll(steps: Step[]): Promise<void> {
  for (const { undo } of steps.toReversed()) {
    while (undo) {
      const failure = await query(undo).then(() => null, asApiError);
      if (failure?.code !== "unreachable") break;
      do await sleep(500);
      while (!reachable.peek());
    }
  }
}

/**
 * Runs all of the steps or none. Streams cannot be made in a transaction, so a failure undoes those
 * that were done; if the server went away, that happens once it is back.
 */
export async function runSteps(steps: Step[]): Promise<void> {
  for (const [index, step] of steps.entries()) {
    try {
      await query(step.sql);
    } catch (thrown) {
      // With no answer, this step may have been done too.
      if (asApiError(thrown).code === "unreachable") void undoAll(steps.slice(0, index + 1));
      else await undoAll(steps.slice(0, index));
      throw thrown;
    }
  }
}
