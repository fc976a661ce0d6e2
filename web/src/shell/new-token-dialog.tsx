import { Check, Copy, LogIn } from "lucide-preact";
import { useState } from "preact/hooks";
import { signIn } from "../api/session";
import { useAction } from "../lib/poll";
import { newTokens } from "../sql/new-tokens";
import { Button } from "../ui/button";
import { Dialog } from "../ui/dialog";
import { ErrorNote } from "../ui/states";

/** Signing in leaves it open, since the secret is needed again after the server restarts. */
export function NewTokenDialog() {
  const [copied, setCopied] = useState<string>();
  const [inUse, setInUse] = useState<string>();
  const { error, run } = useAction();
  const secrets = newTokens.value;
  const close = () => (newTokens.value = []);
  const copy = (secret: string) =>
    run(() => navigator.clipboard.writeText(secret).then(() => setCopied(secret)));
  const signInWith = (secret: string) => run(() => signIn(secret).then(() => setInUse(secret)));
  return (
    <Dialog title={`Copy the new ${secrets.length > 1 ? "tokens" : "token"} now`} onClose={close}>
      <div class="dialog-body stack">
        <p>
          A token is shown only this once, and signing in does not save it.
          {secrets.length > 1 && " These are in the order of their statements."}
        </p>
        {secrets.map((secret) => (
          <div key={secret} class="stack">
            {/* With the focus on Close, the Enter that ran the statement could lose it. */}
            <pre class="sql-text secret" tabIndex={0} autofocus>
              {secret}
            </pre>
            <div class="toolbar">
              {/* Browsers lend the clipboard only to HTTPS and to loopback. */}
              {isSecureContext && (
                <Button icon={copied === secret ? Check : Copy} onClick={() => copy(secret)}>
                  {copied === secret ? "Copied" : "Copy"}
                </Button>
              )}
              <Button icon={inUse === secret ? Check : LogIn} onClick={() => signInWith(secret)}>
                {inUse === secret ? "Signed in" : "Sign in with it"}
              </Button>
            </div>
          </div>
        ))}
      </div>
      <footer>
        {error && <ErrorNote error={error} />}
        <Button look="primary" onClick={close}>
          Done
        </Button>
      </footer>
    </Dialog>
  );
}
