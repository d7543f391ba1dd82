import { currentActor } from '@/app/auth';
import { answer } from '@/server/control/api/answer';

const handler = (request: Request) => answer(request, currentActor);

export { handler as DELETE, handler as GET, handler as PATCH, handler as POST, handler as PUT };
