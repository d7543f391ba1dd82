import { requireActor } from '@/app/auth';
import { Importer } from '@/components/import/importer';
import { PageHeader } from '@/components/page-header';

export const metadata = { title: 'Import from PowerExchange' };

export default async function ImportPage() {
  await requireActor('dba');
  return (
    <>
      <PageHeader title="Import from PowerExchange" parent={{ title: 'Config as code', href: '/config' }}>
        Turns your configuration files into a tailrace.yaml, and says what became of each setting.
      </PageHeader>
      <Importer />
    </>
  );
}
