import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface Props {
  title: string;
  parent?: { label: string; href: string };
  /** Beside the title. */
  note?: ComponentChildren;
  actions?: ComponentChildren;
  /** The content fills the page and scrolls by itself. */
  fill?: boolean;
  children: ComponentChildren;
}

export function Page({ title, parent, note, actions, fill, children }: Props) {
  useEffect(() => {
    document.title = `${title} · Sightline`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div class="page-title">
          {parent && (
            <>
              <a href={parent.href}>{parent.label}</a>
              <ChevronRight />
            </>
          )}
          <h1>{title}</h1>
          {note}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      <div class={fill ? "page-body fill" : "page-body"}>{children}</div>
    </>
  );
}
