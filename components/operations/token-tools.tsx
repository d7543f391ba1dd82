'use client';

import { api } from '@/components/api';
import { CodeBlock } from '@/components/code-block';
import { Section } from '@/components/page-header';
import { ResultButton } from './result-button';
import { Tool, Tools } from './tool';

export function TokenTools({ name, group, operator }: { name: string; group: string; operator: boolean }) {
  const button = (label: string, read: () => Promise<{ file: string }>) => (
    <ResultButton
      label={label}
      title="Restart token file"
      wide
      action={async () => <CodeBlock text={(await read()).file} scrolls />}
    />
  );
  return (
    <Section title="Token files">
      <Tools>
        <Tool
          title="Present tokens"
          button={button('Print', () => api('GET /applications/{name}/token-file', { name }))}
        >
          Where each table stands, as last reported.
        </Tool>
        {operator && (
          <>
            <Tool
              title="End of the source log"
              button={button('Generate', () => api('POST /groups/{name}/current-tokens', { name: group }))}
            >
              Tokens for this moment, to start from later.
            </Tool>
            <Tool
              title="Recovery start"
              button={button('Recover', () => api('POST /applications/{name}/recover', { name }))}
            >
              Reads the tokens from the target itself, and delivers nothing. Stop {name} first.
            </Tool>
          </>
        )}
      </Tools>
    </Section>
  );
}
