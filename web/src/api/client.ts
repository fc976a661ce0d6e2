import { signal } from "@preact/signals";

/** False from a request that got no answer until the next that gets one. */
export const reachable = signal(true);
/** True once the server has asked for a token. */
export const signedOut = signal(false);
/** Counts them, so that the late refusal of a request from before one does not undo it. */
export const signIns = signal(0);

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code: string,
    readonly hint: string | null = null,
    /** In bytes of the statement's UTF-8. */
    readonly position: number | null = null,
  ) {
    super(message);
  }
}

export function asApiError(thrown: unknown): ApiError {
  if (thrown instanceof ApiError) return thrown;
  return new ApiError(thrown instanceof Error ? thrown.message : String(thrown), "console");
}

export interface RequestOptions {
  body?: object;
  accept?: string;
  /** A server that says nothing for this long is taken to have gone. */
  seconds?: number;
  signal?: AbortSignal;
}

export interface ErrorBody {
  code: string;
  message: string;
  hint?: string;
  position?: number;
}

async function refusal(response: Response): Promise<ApiError> {
  const { error } = (await response.json().catch(() => ({}))) as { error?: ErrorBody };
  if (error) return new ApiError(error.message, error.code, error.hint, error.position);
  // Not our server's own answer, but that of a proxy in front of it.
  const code = response.status >= 502 ? "unreachable" : "http";
  return new ApiError(`The server answered ${response.status}.`, code);
}

export async function request<T>(
  path: string,
  { body, accept, seconds, signal }: RequestOptions,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const signInsBefore = signIns.peek();
  const abort = () => stop.abort();
  const timer = seconds && setTimeout(abort, seconds * 1000);
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(accept && { Accept: accept }),
      },
      body: body && JSON.stringify(body),
      signal: stop.signal,
    });
    if (response.status === 401 && signIns.peek() === signInsBefore) signedOut.value = true;
    if (!response.ok) throw await refusal(response);
    const value = await read(response);
    reachable.value = true;
    return value;
  } catch (thrown) {
    if (signal?.aborted) throw new ApiError("Cancelled.", "aborted");
    const error =
      thrown instanceof ApiError
        ? thrown
        : new ApiError("No answer from the server.", "unreachable");
    reachable.value = error.code !== "unreachable";
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

export function requestText(path: string, options: RequestOptions = {}): Promise<string> {
  return request(path, options, (response) => response.text());
}

export function requestJson<T>(path: string, options: RequestOptions = {}): Promise<T> {
  return request(path, { seconds: 30, ...options }, (response) => response.json() as Promise<T>);
}

export function requestBlob(path: string, options: RequestOptions = {}): Promise<Blob> {
  return request(path, options, (response) => response.blob());
}

/** The URL of one of a camera's routes. Null parameters are left out. */
export function cameraUrl(
  camera: string,
  route: "frame" | "snapshot" | "clip",
  parameters: Record<string, string | number | null>,
): string {
  const query = Object.entries(parameters).flatMap(([name, value]) =>
    value === null ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return `/v1/cameras/${encodeURIComponent(camera)}/${route}?${query.join("&")}`;
}
