import type { ApiOutput } from '@/components/api';
import { LinkButton } from '@/components/button';
import { Callout } from '@/components/callout';
import { CodeBlock } from '@/components/code-block';
import { DataTable } from '@/components/data-table';
import { plural } from '@/components/format';
import { Section } from '@/components/page-header';
import { ConfigDownload } from '@/components/plans/config-download';
import { OUTCOMES } from '@/server/schemas/import';

export function ImportReport({ result }: { result: ApiOutput<'POST /import'> }) {
  const { yaml, settings, variables, tasks, skipped } = result;
  return (
    <>
      {skipped.length > 0 && (
        <Callout tone="warn">No PowerExchange settings were found in {skipped.join(', ')}.</Callout>
      )}
      <div className="grid items-start gap-5 lg:grid-cols-2">
        <Section title="tailrace.yaml" actions={<ConfigDownload yaml={yaml} label="Download" />}>
          {/* Its opening comment is what the section beside it says. */}
          <CodeBlock text={yaml.replace(/^(#.*\n)*\n?/, '')} />
        </Section>
        <Section title="Before you apply it" actions={<LinkButton href="/config">Open Config as code</LinkButton>}>
          <ol className="panel list-decimal space-y-2 py-3 pr-4 pl-9 wrap-anywhere marker:text-muted">
            {variables.length > 0 && (
              <li>
                Put a value in place of each variable:
                <dl className="mt-1 grid grid-cols-[auto_1fr] items-baseline gap-x-4">
                  {variables.map(({ name, meaning }) => (
                    <div key={name} className="contents">
                      <dt className="font-mono text-xs">{`\${${name}}`}</dt>
                      <dd className="text-muted">{meaning}</dd>
                    </div>
                  ))}
                </dl>
              </li>
            )}
            {tasks.map((task) => (
              <li key={task}>{task}</li>
            ))}
            <li>Paste it into Config as code, and plan it. The plan checks the source and the target.</li>
          </ol>
        </Section>
      </div>
      {Object.entries(OUTCOMES).map(([outcome, title]) => {
        const rows = settings.filter((setting) => setting.outcome === outcome);
        return (
          rows.length > 0 && (
            <Section key={outcome} title={title} note={plural(rows.length, 'setting')}>
              <DataTable
                label={title}
                rows={rows}
                columns={[
                  { title: 'Setting', cell: ({ key }) => <code className="block min-w-76 text-xs">{key}</code> },
                  {
                    title: 'Found in',
                    cell: ({ file, line }) => <span className="block min-w-44 text-muted">{`${file}:${line}`}</span>,
                  },
                  { title: outcome === 'carried-over' ? 'Now' : 'Why', fills: true, cell: ({ note }) => note },
                ]}
              />
            </Section>
          )
        );
      })}
    </>
  );
}
