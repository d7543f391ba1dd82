import { CodeBlock } from './code-block';

const STATEMENT = String.raw`\b(?:ALTER|ARCHIVE|CALL|CREATE|DROP|EXEC|GRANT|REVOKE|SELECT|SET|UPDATE) [^;\n]*;`;
const LEADING_SQL = new RegExp(`^(?:${STATEMENT}\\s*)+`);
const INLINE_CODE = new RegExp(`(\`[^\`]+\`|${STATEMENT})`);

/** A way out. SQL that it starts with is set apart, so that copying takes the SQL alone. */
export function Fix({ text }: { text: string }) {
  const sql = LEADING_SQL.exec(text)?.[0] ?? '';
  const prose = text.slice(sql.length);
  return (
    <div className="space-y-1.5">
      {sql && <CodeBlock text={sql.trim().replace(/; +(?=[A-Z]{3})/g, ';\n')} />}
      {prose && (
        <p>
          {sql && /^[a-z]/.test(prose) && '… '}
          <Prose text={prose} />
        </p>
      )}
    </div>
  );
}

/** Sets the commands and statements in a sentence as code. One click selects one. */
export function Prose({ text }: { text: string }) {
  return text.split(INLINE_CODE).map((part, at) =>
    at % 2 === 0 ? (
      part
    ) : (
      <code key={at} className="rounded-sm bg-ink/6 px-1 py-px text-xs text-ink select-all">
        {part.replace(/^`(.*)`$/s, '$1')}
      </code>
    ),
  );
}
