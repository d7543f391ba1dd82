import { openWorkerPage, type WorkerPageProps, workerTitle } from '@/app/worker-page';
import { ApplicationEditor } from '@/components/settings/application-editor';
import { DangerZone } from '@/components/settings/danger-zone';
import { applicationFields, groupFields } from '@/components/settings/field-specs';
import { GroupEditor } from '@/components/settings/group-editor';
import { WorkerHeader } from '@/components/workers/worker-header';
import { listConnectionUses, listGroupTables, readSettings } from '@/server/control/views/definitions';

export const generateMetadata = workerTitle;

export default async function WorkerSettingsPage(props: WorkerPageProps) {
  const { actor, view } = await openWorkerPage(props, 'dba');
  const { kind, name } = view.worker;
  const stored = await readSettings(actor, kind, name);
  return (
    <>
      <WorkerHeader actor={actor} view={view} tab="Settings" />
      {kind === 'logger' ? (
        <GroupEditor name={name} fields={groupFields} stored={stored} />
      ) : (
        <ApplicationEditor
          name={name}
          fields={applicationFields[view.connection.kind]!}
          stored={stored}
          tables={await listGroupTables(actor, view.group)}
          targets={(await listConnectionUses(actor))
            .filter((other) => other.kind === view.connection.kind)
            .map((other) => other.name)}
        />
      )}
      <DangerZone kind={kind} name={name} />
    </>
  );
}
