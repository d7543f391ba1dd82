import { currentActor } from '@/app/auth';
import { listFlows } from '@/server/control/views/overview';

export async function GET(): Promise<Response> {
  const actor = await currentActor();
  if (!actor) return Response.json({ error: 'Log in first.' }, { status: 401 });
  return Response.json({ flows: await listFlows(actor) });
}
