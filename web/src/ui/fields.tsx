import { Search } from "lucide-preact";
import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId } from "preact/hooks";
import type { Option } from "./choice";

interface TextProps extends Pick<
  InputHTMLAttributes,
  "autocomplete" | "placeholder" | "required" | "autofocus" | "maxLength" | "min" | "max" | "step"
> {
  label: string;
  help?: ComponentChildren;
  kind?: "password" | "number";
  value: string;
  onChange: (value: string) => void;
}

export function TextField({ label, help, kind, onChange, ...input }: TextProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        {...(kind === "number"
          ? { type: "number" }
          : kind
            ? { type: "password" }
            : { type: "text" })}
        autocomplete={kind === "password" ? "new-password" : "off"}
        autocapitalize="off"
        spellcheck={false}
        {...input}
        aria-describedby={help ? `${id}-help` : undefined}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

interface SelectProps<T> {
  label: string;
  /** Puts the label beside it, for a toolbar. */
  inline?: boolean;
  options: readonly Option<T>[];
  value: T;
  onChange: (value: T) => void;
}

export function SelectField<T>({ label, inline, options, value, onChange }: SelectProps<T>) {
  const id = useId();
  return (
    <div class={inline ? "field inline" : "field"}>
      <label for={id}>{label}</label>
      <select
        id={id}
        onChange={(event) => {
          const option = options[event.currentTarget.selectedIndex];
          if (option) onChange(option.value);
        }}
      >
        {options.map((option, index) => (
          <option key={index} selected={option.value === value} disabled={Boolean(option.blocked)}>
            {option.label}
          </option>
        ))}
      </select>
    </div>
  );
}

export function CheckField(props: {
  label: string;
  /** Why it cannot be changed. */
  blocked?: string | undefined;
  checked: boolean;
  onChange: (checked: boolean) => void;
}) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.checked}
        disabled={props.blocked !== undefined}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
      {props.blocked && <small>{props.blocked}</small>}
    </label>
  );
}

export function SearchField(props: {
  label: string;
  value: string;
  onChange: (value: string) => void;
}) {
  return (
    <div class="search">
      <Search />
      <input
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        value={props.value}
        onInput={(event) => props.onChange(event.currentTarget.value)}
      />
    </div>
  );
}
