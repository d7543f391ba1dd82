import { CopyButton } from './copy-button';

export function CodeBlock({ text }: { text: string }) {
  return (
    <div className="relative">
      <pre className="rounded-md border bg-canvas py-2 pr-10 pl-3 text-left text-xs/5 wrap-anywhere whitespace-pre-wrap text-ink">
        {text}
      </pre>
      <CopyButton text={text} className="absolute top-1 right-1" />
    </div>
  );
}
