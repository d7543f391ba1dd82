import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { TailraceError, toProblem } from '@/server/errors';
import {
  type Answer,
  BYTES_TYPE,
  type Greeting,
  GREETING_HEADER,
  KEEP_ALIVE_MS,
  requireCompatible,
  SILENCE_MS,
  TLS_OPTIONS,
} from './protocol';

const MAX_CALL_BYTES = 4 << 20;

/** `hungUp` fires when the caller is gone. */
export type Handler = (args: never, hungUp: AbortSignal) => unknown;

export interface PeerService {
  /** As hex. */
  key: string;
  self(): Greeting;
  handlers: Record<string, Handler>;
}

/** It has no certificate, so a caller without the key fails in the handshake, before any request is read. */
export function createPeerServer(service: PeerService): Server {
  const options = {
    ...TLS_OPTIONS,
    pskCallback: () => Buffer.from(service.key, 'hex'),
    handshakeTimeout: SILENCE_MS,
    keepAliveTimeout: 2 * SILENCE_MS,
  };
  return createServer(options, (request, response) => void respond(service, request, response));
}

async function respond(service: PeerService, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const hungUp = new AbortController();
  response.on('close', () => response.writableEnded || hungUp.abort());
  const keepAlive = setInterval(() => response.write(' '), KEEP_ALIVE_MS);
  const answer = await carryOut(service, request, hungUp.signal).then(
    (value): Answer => ({ value }),
    (error): Answer => ({ problem: toProblem(error) }),
  );
  clearInterval(keepAlive);
  if (!Buffer.isBuffer(answer.value)) response.end(JSON.stringify(answer));
  // A disk that was so slow has had spaces sent ahead of its bytes. The caller tries again.
  else if (response.headersSent) response.destroy();
  else response.setHeader('Content-Type', BYTES_TYPE).end(answer.value);
}

async function carryOut(service: PeerService, request: IncomingMessage, hungUp: AbortSignal): Promise<unknown> {
  const parts: Buffer[] = [];
  let bytes = 0;
  for await (const part of request as AsyncIterable<Buffer>)
    if ((bytes += part.length) <= MAX_CALL_BYTES) parts.push(part);
  if (bytes > MAX_CALL_BYTES) throw new TailraceError('unsupported', 'A call to another host may have up to 4 MB.');

  const self = service.self();
  const caller = JSON.parse(decodeURIComponent(String(request.headers[GREETING_HEADER]))) as Greeting;
  requireCompatible(self, caller);
  // Otherwise a volume that is not mounted, or a reused address, would pass for an empty log.
  if (caller.logStore !== self.logStore) {
    throw new TailraceError(
      'connection-failed',
      `The host ${self.name} does not have the log folder that it had.`,
      'Check that the volume of its log files is mounted.',
    );
  }
  const name = request.url!.slice(1);
  if (!Object.hasOwn(service.handlers, name)) {
    const message = `The host ${self.name} runs Tailrace ${self.version}, which lacks the call ${name}.`;
    throw new TailraceError('unsupported', message, 'Upgrade Tailrace there.');
  }
  return service.handlers[name]!(JSON.parse(Buffer.concat(parts).toString()) as never, hungUp);
}
