import type { LucideIcon } from "lucide-preact";
import { useId } from "preact/hooks";

export interface Option<T> {
  value: T;
  label: string;
  icon?: LucideIcon;
  blocked?: string | undefined;
}

interface Props<T> {
  label: string;
  options: readonly Option<T>[];
  value: T;
  onChange: (value: T) => void;
}

/** A row of radio buttons, which gives it their keys. */
export function Choice<T>({ label, options, value, onChange }: Props<T>) {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(({ icon: Icon, ...option }) => (
        <label key={option.label} title={option.blocked}>
          <input
            type="radio"
            name={name}
            checked={option.value === value}
            disabled={option.blocked !== undefined}
            onChange={() => onChange(option.value)}
          />
          {Icon && <Icon />}
          {option.label}
        </label>
      ))}
    </div>
  );
}
