import { Focus } from "lucide-preact";

export function Brand() {
  return (
    <span class="brand">
      <span class="brand-mark">
        <Focus />
      </span>
      Sightline
    </span>
  );
}
