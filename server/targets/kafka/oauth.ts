import type { Mechanism } from 'kafkajs';
import { TailraceError } from '@/server/errors';
import { type Credentials, parseHttpUrl, requestJson } from './http';

const LENGTH_BYTES = 4;

/** SASL OAUTHBEARER. kafkajs's own takes a refusal for success, since the broker sends it as one more challenge. */
export function oauthBearer(getToken: () => Promise<string>): Mechanism {
  return {
    mechanism: 'oauthbearer',
    authenticationProvider: ({ host, saslAuthenticate }) => ({
      async authenticate() {
        const message = Buffer.from(`0000n,,\x01auth=Bearer ${await getToken()}\x01\x01`);
        message.writeInt32BE(message.length - LENGTH_BYTES);
        const challenge = await saslAuthenticate({
          request: { encode: () => message },
          response: { decode: (bytes) => bytes, parse: (bytes) => bytes.toString('utf8', LENGTH_BYTES) },
        });
        if (!challenge) return;
        const fix = "Check the token's issuer, audience, scope and lifetime against the broker's settings.";
        throw new TailraceError('login-refused', `Kafka at ${host} refuses the OAuth token: ${challenge}`, fix);
      },
    }),
  };
}

/** An OAuth access token, by the client credentials grant. */
export async function fetchToken(endpoint: string, credentials: Credentials, scope: string | null): Promise<string> {
  const url = parseHttpUrl(endpoint, 'token_url');
  const { status, answer } = await requestJson({
    service: 'the OAuth token service',
    url,
    credentials,
    type: 'application/x-www-form-urlencoded',
    body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }).toString(),
  });
  if (status === 200 && typeof answer.access_token === 'string') return answer.access_token;
  throw new TailraceError(
    'login-refused',
    `The OAuth token service at ${url.host} gave no token: HTTP ${status}.`,
    "Give the client's id and secret as the Kafka URL's user and password, and check token_url and scope.",
  );
}
