export function CodeBlock({ text }: { text: string }) {
  return (
    <pre className="rounded-md bg-sunken px-3 py-2.5 text-left text-xs/5 wrap-anywhere whitespace-pre-wrap text-ink">
      {text}
    </pre>
  );
}
