import { ChevronRight } from 'lucide-react';
import { requireActor } from '@/app/auth';
import { readQuery, type SearchParams } from '@/app/query';
import { apiUrl } from '@/components/api';
import { Badge } from '@/components/badge';
import { DownloadButton, LinkButton } from '@/components/button';
import { CodeBlock } from '@/components/code-block';
import { Filters, SearchFilter } from '@/components/filters';
import { PageHeader, Section } from '@/components/page-header';
import { inputsOf, type RouteInput } from '@/server/control/api/openapi';
import { API_ROOT, type JsonSchema, type Route, routes } from '@/server/control/api/routes';
import { nameMatcher } from '@/server/control/views/names';
import { ROLE_TITLES } from '@/server/schemas/roles';

export const metadata = { title: 'API reference' };

const tones = { GET: 'text-accent', POST: 'text-good', PUT: 'text-warn', PATCH: 'text-warn', DELETE: 'text-bad' };

export default async function ApiReferencePage({ searchParams }: { searchParams: SearchParams }) {
  await requireActor();
  const { search } = await readQuery(searchParams);
  const matches = nameMatcher(search);
  const found = routes.filter(({ method, path, summary }) => matches(`${method} ${path} ${summary}`));
  const actions = (
    <>
      <LinkButton href="/api-tokens">API tokens</LinkButton>
      <DownloadButton href={apiUrl('GET /openapi.json')}>OpenAPI</DownloadButton>
    </>
  );

  return (
    <>
      <PageHeader title="API reference" actions={actions}>
        Paths start with <code className="text-xs text-ink">{API_ROOT}</code>. Send a token as{' '}
        <code className="text-xs text-ink">Authorization: Bearer TOKEN</code>.
      </PageHeader>
      <Filters>
        <SearchFilter label="Search operations" value={search} />
      </Filters>
      {found.length === 0 && <p className="text-muted">No operation matches.</p>}
      {[...new Set(found.map(({ section }) => section))].map((section) => (
        <Section key={section} title={section}>
          <div className="panel divide-y">
            {found
              .filter((route) => route.section === section)
              .map((route) => (
                <Operation key={route.method + route.path} route={route} />
              ))}
          </div>
        </Section>
      ))}
    </>
  );
}

function Operation({ route }: { route: Route }) {
  const { method, path, summary, role } = route;
  const inputs = inputsOf(route);
  return (
    <details className="group">
      <summary className="flex cursor-pointer list-none flex-wrap items-center gap-x-3 px-4 py-2 -outline-offset-2 hover:bg-canvas">
        <ChevronRight className="icon size-3.5 text-muted group-open:rotate-90" />
        <code className={`w-12 text-xs font-semibold ${tones[method]}`}>{method}</code>
        <code className="text-xs wrap-anywhere lg:w-72">{path}</code>
        <span className="min-w-48 flex-1 text-muted">{summary}</span>
        <Badge>{role === 'anyone' ? 'No login' : ROLE_TITLES[role]}</Badge>
      </summary>
      <div className="space-y-3 px-4 pt-1 pb-4 md:pl-10.5">
        {inputs.length > 0 && (
          <dl className="grid grid-cols-[max-content_minmax(0,1fr)] gap-x-6 gap-y-1 text-xs/5">
            {inputs.map(({ name, in: place, required, schema }) => (
              <div key={name} className="contents">
                <dt className="font-mono font-medium">{name}</dt>
                <dd className="text-muted">
                  <span className="text-ink">{typeOf(schema)}</span>, in the {place}
                  {required && ', required'}
                  {schema.default !== undefined && `, by default ${JSON.stringify(schema.default)}`}.{' '}
                  {schema.description}
                </dd>
              </div>
            ))}
          </dl>
        )}
        <CodeBlock text={exampleOf(route, inputs)} />
      </div>
    </details>
  );
}

function typeOf({ type, enum: values, const: only, anyOf, items }: JsonSchema): string {
  if (values ?? only) return (values ?? [only]).join(' | ');
  if (anyOf) return anyOf.map(typeOf).join(' | ');
  return type === 'array' ? `list of ${typeOf((items ?? {}) as JsonSchema)}` : String(type ?? 'any');
}

function exampleOf({ method, path }: Route, inputs: RouteInput[]): string {
  const needed = (place: RouteInput['in']) => inputs.filter((input) => input.required && input.in === place);
  const query = needed('query').map(({ name }) => `${name}=…`);
  const body = needed('body').map(({ name }) => `"${name}": …`);
  return [
    `curl${method === 'GET' ? '' : ` -X ${method}`} -H "Authorization: Bearer $TOKEN"`,
    `"$TAILRACE_CONSOLE_URL${API_ROOT}${path}${query.length > 0 ? `?${query.join('&')}` : ''}"`,
    ...(body.length > 0 ? [`--json '{${body.join(', ')}}'`] : []),
  ].join(' ');
}
