import { useEffect, useRef, useState } from "preact/hooks";
import { signIn } from "../api/session";
import { useAction } from "../lib/poll";
import { Button } from "../ui/button";
import { TextField } from "../ui/fields";
import { ErrorNote } from "../ui/states";
import { Brand } from "./brand";

export function SignIn() {
  const form = useRef<HTMLFormElement>(null);
  const [token, setToken] = useState("");
  const { busy, error, run } = useAction();
  useEffect(() => {
    document.title = "Sign in · Sightline";
    form.current?.querySelector<HTMLElement>("[type=password]")?.focus();
  }, []);
  return (
    <main class="sign-in">
      <Brand />
      <form
        ref={form}
        class="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          run(() => signIn(token.trim()));
        }}
      >
        <h1>Sign in</h1>
        {/* Password managers want a name to file the token under. */}
        <input hidden readOnly autocomplete="username" value="sightline" />
        <TextField
          label="Token"
          kind="password"
          autocomplete="current-password"
          required
          value={token}
          onChange={setToken}
        />
        {error && <ErrorNote error={error} />}
        <Button submit look="primary" busy={busy}>
          Sign in
        </Button>
      </form>
      <p class="muted">
        Ask an admin for one, or run this on the server's machine, with the path of its database:
        <code>sightline --db site.db -c "CREATE TOKEN me ROLE admin"</code>
      </p>
    </main>
  );
}
