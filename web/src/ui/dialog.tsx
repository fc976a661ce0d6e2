import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../lib/poll";
import { Button } from "./button";
import { ErrorNote } from "./states";

interface Props {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. The browser keeps the focus inside, and gives it back. */
export function Dialog({ title, wide, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <Button icon={X} look="quiet" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

interface FormProps extends Props {
  verb: string;
  danger?: boolean;
  /** The dialog closes when this has succeeded, and shows its error otherwise. */
  action: () => Promise<void>;
}

export function FormDialog({ verb, danger, action, children, ...dialog }: FormProps) {
  const { busy, error, run } = useAction();
  return (
    <Dialog {...dialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          run(() => action().then(dialog.onClose));
        }}
      >
        <div class="dialog-body stack">{children}</div>
        <footer>
          {error && <ErrorNote error={error} />}
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button submit look={danger ? "danger" : "primary"} busy={busy}>
            {verb}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
