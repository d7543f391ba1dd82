import { notFound } from 'next/navigation';
import { requireActor } from '@/app/auth';
import { readQuery, readSegment, type SearchParams } from '@/app/query';
import { PageHeader } from '@/components/page-header';
import { registrationPath } from '@/components/paths';
import { MapEditor } from '@/components/registrations/map-editor';
import type { TableShape } from '@/server/changes/table';
import { findRegistration } from '@/server/control/views/registrations';
import { extractionMap, type ExtractionMapConfig, type MapConfig } from '@/server/schemas/extraction-map';
import { findColumn } from '@/server/schemas/table-pattern';

export const metadata = { title: 'Extraction map' };

interface Props {
  params: Promise<{ id: string }>;
  searchParams: SearchParams;
}

/** With today's column names. A dropped column that was since renamed stays dropped. */
function editable({ dropIds, ...map }: MapConfig, { columns, computed = [] }: TableShape): ExtractionMapConfig {
  const all = [...columns, ...computed];
  const present = (typed: string[]) => typed.flatMap((name) => findColumn(all, name)?.name ?? []);
  const drop = new Set([...present(map.drop), ...all.filter(({ id }) => dropIds.includes(id)).map(({ name }) => name)]);
  return {
    ...map,
    drop: [...drop],
    beforeImages: present(map.beforeImages),
    changeIndicators: present(map.changeIndicators),
  };
}

export default async function MapPage({ params, searchParams }: Props) {
  const actor = await requireActor('dba');
  const registration = await findRegistration(actor, readSegment((await params).id));
  if (!registration?.shown || registration.status === 'history') notFound();
  const { id, group, table, maps, shown } = registration;
  const { name } = await readQuery(searchParams);
  const map = name === undefined ? undefined : (maps.find((other) => other.name === name) ?? notFound());
  return (
    <>
      <PageHeader
        title={name ? `Extraction map ${name}` : 'New extraction map'}
        parent={{ title: table, href: registrationPath(id) }}
      >
        What an extraction or a publisher sees of this table. The log keeps every captured column.
      </PageHeader>
      <MapEditor
        key={name}
        registration={{ id, group, table }}
        shape={shown.shape}
        mapName={name}
        taken={maps.map((other) => other.name)}
        stored={map ? editable(map.config, shown.shape) : extractionMap.parse({})}
      />
    </>
  );
}
