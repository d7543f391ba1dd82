import { stringify } from 'yaml';
import { requireActor } from '@/app/auth';
import { LinkButton } from '@/components/button';
import { PageHeader } from '@/components/page-header';
import { ConfigEditor } from '@/components/plans/config-editor';
import { exportConfig } from '@/server/control/config/export';

export const metadata = { title: 'Config as code' };

export default async function ConfigPage() {
  const actor = await requireActor('dba');
  const config = await exportConfig(actor);
  const isEmpty = Object.keys(config.connections ?? {}).length === 0;
  return (
    <>
      <PageHeader title="Config as code" actions={<LinkButton href="/import">Import from PowerExchange</LinkButton>}>
        Everything that is set up, as one file. <code className="text-xs">{'${NAME}'}</code> stands for a stored secret;
        type a new one in its place.
      </PageHeader>
      <ConfigEditor exported={isEmpty ? '' : stringify(config, { lineWidth: 0 })} />
    </>
  );
}
