import { requireActor } from '@/app/auth';
import { DataMapTrial } from '@/components/data-maps/trial';
import { PageHeader } from '@/components/page-header';

export const metadata = { title: 'Data maps' };

export default async function DataMapsPage() {
  await requireActor('dba');
  return (
    <>
      <PageHeader title="Data maps">
        Try a COBOL copybook on data, before an extraction map splits a column with it.
      </PageHeader>
      <DataMapTrial />
    </>
  );
}
