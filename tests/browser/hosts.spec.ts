import { Installation } from '@/demo/installation';
import { expect, inspect, test } from './fixtures';

test('hosts are listed with their work, and one that is gone can be forgotten', async ({
  page,
  emptySite,
  postgres,
}) => {
  await postgres.create('hosts_metadata');
  await postgres.create('hosts_shop', 'CREATE TABLE orders (id integer PRIMARY KEY)');
  const common = {
    TAILRACE_DATABASE_URL: postgres.url('hosts_metadata', 'app'),
    TAILRACE_SECRET_KEY: 'k'.repeat(32),
    TAILRACE_HOST_PORT: '0',
  };
  const other = await Installation.create({ ...common, TAILRACE_HOST_NAME: 'etl-2' });
  try {
    const listener = other.start();
    const { url, tailrace } = await emptySite({ ...common, TAILRACE_HOST_NAME: 'etl-1' });
    await tailrace.apply({
      connections: { shop: { url: postgres.url('hosts_shop') } },
      groups: { shop: { connection: 'shop', tables: ['public.*'], host: 'etl-1' } },
    });
    await page.goto(`${url}/hosts`);
    const rowOf = (name: string) => page.getByRole('row').filter({ hasText: name });
    await expect(rowOf('etl-2')).toContainText('Running');
    await listener.stop();
    await expect(rowOf('etl-2')).toContainText('Stopped');
    await expect(rowOf('etl-1').getByRole('link')).toHaveText(['shop Logger', 'shop']);
    await expect(page.getByRole('row').filter({ hasText: 'This console' })).toContainText('etl-1');
    await inspect(page, 'hosts');

    await page.getByRole('button', { name: 'Forget etl-2' }).click();
    await page.getByRole('dialog').getByRole('button', { name: 'Forget' }).click();
    await expect(rowOf('etl-2')).toHaveCount(0);
  } finally {
    await other.remove();
  }
});
