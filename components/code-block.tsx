import { CopyButton } from './copy-button';

export function CodeBlock({ text, scrolls }: { text: string; scrolls?: boolean }) {
  return (
    <div className="relative">
      <pre
        tabIndex={scrolls ? 0 : undefined}
        className={`rounded-md border bg-canvas py-2 pr-10 pl-3 text-left text-xs/5 wrap-anywhere whitespace-pre-wrap text-ink ${scrolls ? 'max-h-96 overflow-y-auto' : ''}`}
      >
        {text}
      </pre>
      <CopyButton text={text} className="absolute top-1 right-1" />
    </div>
  );
}
