import kafkajs from 'kafkajs';
import { describe, expect, test } from 'vitest';
import { insert, shapeOf } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { connectTarget, Writer } from '@/tests/targets/contract';
import { useKafka } from './broker';
import { basic, serveJson } from './registry-double';

const { AclOperationTypes: Operation, AclResourceTypes: Resource, AclPermissionTypes, ResourcePatternTypes } = kafkajs;
const orders = shapeOf('orders', { id: 'integer' });
const PASSWORD = 'pa55-w0rd';

function unsignedToken(user: string): string {
  const claims = { sub: user, iat: Math.floor(Date.now() / 1000) - 60, exp: Math.floor(Date.now() / 1000) + 3600 };
  return `${[{ alg: 'none' }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

describe.skipIf(missing('kafka', 'openssl'))('Kafka with TLS, SASL and ACLs', () => {
  const kafka = useKafka({
    users: { owner: PASSWORD, least: PASSWORD },
    settings: { 'super.users': 'User:ANONYMOUS;User:owner', 'transaction.max.timeout.ms': 60_000 },
  });
  const urlOf = (login: string, query = '', host = 'localhost') =>
    `kafka://${login}@${host}:${kafka.server.secure.port}?sslrootcert=${kafka.server.secure.caFile}${query}`;
  const publishes = async (url: string) => {
    const site = kafka.site();
    await (await Writer.start({ ...site.spec, url }, [orders])).deliver(insert(orders, { id: 1 }));
    expect(await site.changes(orders)).toMatchObject([{ after: { id: '1' } }]);
  };
  const failureAt = async (url: string) =>
    (await connectTarget({ ...kafka.site().spec, url })).open().catch((error) => error);

  test.each(['plain', 'scram-sha-256', 'scram-sha-512'])(
    '%s logs in, and a wrong password is refused',
    async (sasl) => {
      await publishes(urlOf(`owner:${PASSWORD}`, `&sasl=${sasl}`));
      const { code, message } = await failureAt(urlOf('owner:mistyped', `&sasl=${sasl}`));
      expect(code, message).toBe('login-refused');
      expect(message).not.toContain('mistyped');
    },
  );

  test('OAUTHBEARER takes a token, or fetches one with client credentials', async () => {
    await publishes(urlOf(`token:${unsignedToken('owner')}`, '&sasl=oauthbearer'));
    const service = await serveJson(({ headers }, body) =>
      headers.authorization === basic('client:secret') && body === 'grant_type=client_credentials&scope=kafka'
        ? [200, { access_token: unsignedToken('owner') }]
        : [401, {}],
    );
    const query = `&sasl=oauthbearer&scope=kafka&token_url=${service}`;
    await publishes(urlOf('client:secret', query));
    expect(await failureAt(urlOf('client:wrong', query))).toMatchObject({ code: 'login-refused' });
    expect(await failureAt(urlOf('token:not.a.token', '&sasl=oauthbearer'))).toMatchObject({ code: 'login-refused' });
  });

  test('a certificate from an unknown authority or for another name is refused', async () => {
    const { port } = kafka.server.secure;
    for (const url of [
      `kafka://owner:${PASSWORD}@localhost:${port}?sslmode=verify-full`,
      urlOf(`owner:${PASSWORD}`, '', '127.0.0.1'),
    ]) {
      expect(await failureAt(url)).toMatchObject({
        code: 'login-refused',
        fix: expect.stringContaining('sslrootcert'),
      });
    }
  });

  test('a URL that does not match the listener fails at once, with what to check', async () => {
    const { port, caFile } = kafka.server.secure;
    for (const url of [`kafka://localhost:${port}`, `kafka://localhost:${port}?sslrootcert=${caFile}`]) {
      expect(await failureAt(url)).toMatchObject({ code: 'connection-failed', fix: expect.stringContaining('SASL') });
    }
  });

  test.each(['exactly-once', 'at-least-once'])(
    'the documented ACLs are enough for pre-created topics, %s',
    async (delivery) => {
      const checkpointTopic = `checkpoints-${delivery}`;
      const site = kafka.site({ checkpointTopic, delivery });
      const spec = { ...site.spec, url: urlOf(`least:${PASSWORD}`) };
      const admin = await kafka.admin();
      const configEntries = [{ name: 'cleanup.policy', value: 'compact' }];
      await admin.createTopics({
        topics: [{ topic: site.topic(orders) }, { topic: checkpointTopic, configEntries }],
        waitForLeaders: false,
      });
      await expect(Writer.start(spec, [orders])).rejects.toMatchObject({
        code: 'prerequisite',
        fix: expect.stringContaining('ACLs'),
      });

      const grants = [
        [Resource.TOPIC, site.topic(orders), Operation.WRITE],
        [Resource.TOPIC, checkpointTopic, Operation.WRITE],
        [Resource.TOPIC, checkpointTopic, Operation.READ],
        [Resource.TRANSACTIONAL_ID, `tailrace-${spec.application}`, Operation.WRITE],
      ];
      const allowed = {
        principal: 'User:least',
        host: '*',
        permissionType: AclPermissionTypes.ALLOW,
        resourcePatternType: ResourcePatternTypes.LITERAL,
      };
      await admin.createAcls({
        acl: grants.map(([resourceType, resourceName, operation]) => ({
          ...allowed,
          resourceType,
          resourceName,
          operation,
        })),
      });
      const results = async () =>
        (await (await connectTarget(spec)).check({ tables: [orders], loads: [], sourceInstance: '' })).map(
          ({ result }) => result,
        );
      await expect.poll(results, { timeout: 10_000 }).not.toContain('failed');
      await (await Writer.start(spec, [orders])).deliver(insert(orders, { id: 1 }));
      expect(await site.records(orders)).toHaveLength(1);
    },
  );
});
