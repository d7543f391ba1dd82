import NextAuth from 'next-auth';
import type { NextRequest } from 'next/server';
import { authOptions } from './options';

/** Far more than a login form sends. next-auth would read a body of any size. */
const MAX_BODY_BYTES = 32 << 10;

async function handler(request: NextRequest, context: { params: Promise<{ nextauth: string[] }> }): Promise<Response> {
  const { headers } = request;
  if (headers.has('transfer-encoding')) return new Response(null, { status: 411 });
  if (Number(headers.get('content-length')) > MAX_BODY_BYTES) return new Response(null, { status: 413 });
  return (await NextAuth(request, context, await authOptions(headers.get('x-tailrace-client') ?? ''))) as Response;
}

export { handler as GET, handler as POST };
