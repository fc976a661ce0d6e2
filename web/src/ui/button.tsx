import { LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";

interface Props {
  icon?: LucideIcon;
  look?: "primary" | "danger" | "quiet";
  /** The name of a button that shows only its icon. */
  label?: string;
  /** Why it cannot be used. It still takes the focus, so that the reason can be read. */
  blocked?: string | undefined;
  busy?: boolean;
  pressed?: boolean;
  submit?: boolean;
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button(props: Props) {
  const { icon: Icon, look, label, blocked, busy } = props;
  const inert = Boolean(blocked ?? busy);
  return (
    <button
      type={props.submit ? "submit" : "button"}
      class={`button ${look ?? ""} ${props.children ? "" : "square"}`}
      aria-label={label}
      aria-disabled={inert || undefined}
      aria-description={blocked}
      aria-pressed={props.pressed}
      title={blocked ? undefined : label}
      onClick={(event) => (inert ? event.preventDefault() : props.onClick?.())}
    >
      {busy ? <LoaderCircle class="spin" /> : Icon && <Icon />}
      {props.children}
      {blocked && (
        <span class="reason" aria-hidden="true">
          {blocked}
        </span>
      )}
    </button>
  );
}
