import { Plus, Search } from 'lucide-react';
import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, readSegment, type SearchParams, wholeNumber } from '@/app/query';
import { Badge, RegistrationStatus } from '@/components/badge';
import { LinkButton, TextLink } from '@/components/button';
import { DataTable } from '@/components/data-table';
import { Facts } from '@/components/facts';
import { capitalize, formatCount, withQuery } from '@/components/format';
import { PageHeader, Section } from '@/components/page-header';
import { PagePager } from '@/components/pager';
import { changesPath, registrationPath, workerPath } from '@/components/paths';
import { RegistrationButtons } from '@/components/registrations/registration-buttons';
import { Time } from '@/components/time';
import { Token } from '@/components/token';
import type { TableShape } from '@/server/changes/table';
import { findRegistration } from '@/server/control/views/registrations';
import { hasRole } from '@/server/schemas/roles';

export const metadata = { title: 'Registration' };

interface Props {
  params: Promise<{ id: string }>;
  searchParams: SearchParams;
}

export default async function RegistrationPage({ params, searchParams }: Props) {
  const actor = await requireActor();
  const query = await readQuery(searchParams);
  const registration = await findRegistration(actor, readSegment((await params).id), {
    version: wholeNumber(query.version),
    page: wholeNumber(query.page),
  });
  if (!registration) notFound();
  const { shown, since, chosenColumns, latestVersion, versions, group, table } = registration;
  const editable = hasRole(actor, 'dba') && registration.status !== 'history';
  const mapPath = `${registrationPath(registration.id)}/map`;

  return (
    <>
      <PageHeader
        title={registration.table}
        parent={{ title: 'Registrations', href: '/registrations' }}
        badge={<RegistrationStatus status={registration.status} />}
        actions={
          <>
            {hasRole(actor, 'dba') && (
              <LinkButton href={changesPath({ group, table })}>
                <Search /> Changes
              </LinkButton>
            )}
            {editable && <RegistrationButtons {...registration} fullImages={shown?.shape.fullImages ?? false} />}
          </>
        }
      />
      <Facts
        facts={{
          Group: <TextLink href={workerPath({ kind: 'logger', name: group })}>{group}</TextLink>,
          Source: registration.source.address,
          Condense: capitalize(registration.condense),
          'Captured columns': chosenColumns ? `${formatCount(chosenColumns.length)} chosen` : 'All, present and future',
          'Captured after position': since ? <Token value={since} /> : 'Not being captured',
          'Registered (UTC)': <Time iso={registration.createdAt} />,
        }}
      />
      {shown && (
        <Section
          title="Columns"
          note={`Version ${shown.version}${shown.version === latestVersion ? '' : `, since replaced by ${latestVersion}`}. ${describeImages(shown.shape)}`}
        >
          <Columns shape={shown.shape} />
        </Section>
      )}
      <Section
        title="Extraction maps"
        note="The columns that an extraction sees."
        actions={
          editable && (
            <LinkButton small href={mapPath}>
              <Plus /> New map
            </LinkButton>
          )
        }
      >
        <DataTable
          label="Extraction maps"
          rows={registration.maps}
          columns={[
            {
              title: 'Map',
              cell: ({ name }) =>
                editable ? (
                  <TextLink href={mapPath + withQuery({ name })} className="font-medium">
                    {name}
                  </TextLink>
                ) : (
                  <span className="font-medium">{name}</span>
                ),
            },
            { title: 'Default application name', cell: (map) => map.applicationName },
            {
              title: 'Dropped columns',
              wraps: true,
              cell: ({ config }) => <Names names={config.drop} />,
            },
            {
              title: 'Added columns',
              wraps: true,
              cell: ({ config: { include, beforeImages, changeIndicators } }) => (
                <Names
                  names={[
                    ...include,
                    ...beforeImages.map((name) => `DTL__BI_${name}`),
                    ...changeIndicators.map((name) => `DTL__CI_${name}`),
                  ]}
                />
              ),
            },
          ]}
        />
      </Section>
      <Section title="Versions" note="Each change to the table’s shape makes a new one.">
        <DataTable
          label="Versions"
          rows={versions.items}
          footer={versions.pageCount > 1 && <PagePager page={versions} query={query} noun="version" />}
          columns={[
            {
              title: 'Version',
              cell: ({ version }) => (
                <span className="flex items-center gap-2">
                  <TextLink href={withQuery({ ...query, version })} className="font-medium">
                    Version {version}
                  </TextLink>
                  {version === latestVersion && <Badge>Latest</Badge>}
                </span>
              ),
            },
            { title: 'Changes', wraps: true, cell: ({ changes }) => changes.join('; ') || 'Other table details' },
            { title: 'From position', cell: ({ position }) => <Token value={position} /> },
            { title: 'Columns', numeric: true, cell: ({ columnCount }) => columnCount },
            { title: 'Seen (UTC)', numeric: true, cell: ({ createdAt }) => <Time iso={createdAt} /> },
          ]}
        />
      </Section>
    </>
  );
}

function Names({ names }: { names: string[] }) {
  return names.join(', ') || <span className="text-muted">None</span>;
}

function describeImages({ fullImages }: TableShape): string {
  return fullImages ? 'The source logs whole old rows.' : 'The source logs only the key of an old row.';
}

function Columns({ shape }: { shape: TableShape }) {
  const rows = [
    ...shape.columns.map(({ name, nativeType, nullable }, at) => ({
      name,
      nativeType,
      nulls: nullable ? 'Allowed' : 'Not allowed',
      role: shape.primaryKey.includes(at) ? 'Primary key' : shape.key.includes(at) ? 'Key' : undefined,
    })),
    ...(shape.computed ?? []).map(({ name, nativeType }) => ({ name, nativeType, nulls: null, role: 'Computed' })),
  ];
  return (
    <DataTable
      label="Columns"
      rows={rows}
      columns={[
        {
          title: 'Column',
          cell: ({ name, role }) => (
            <span className="flex items-center gap-2 font-medium">
              {name}
              {role && <Badge>{role}</Badge>}
            </span>
          ),
        },
        { title: 'Type', cell: ({ nativeType }) => <code className="text-xs">{nativeType}</code> },
        { title: 'NULL', cell: ({ nulls }) => nulls && <span className="text-muted">{nulls}</span> },
      ]}
    />
  );
}
