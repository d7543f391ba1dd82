import { startWebhook } from '@/tests/automation/receivers';
import { expect, inspect, test } from './fixtures';

test('a channel is added and tested, and an alert shows while it fires', async ({ page }) => {
  const hook = await startWebhook();
  const setFreeDisk = async (percent: string) => {
    await page.getByRole('button', { name: 'Edit limits' }).click();
    await page.getByLabel('Free disk below').fill(percent);
    await page.getByRole('button', { name: 'Save' }).click();
    await expect(page.getByText(`less than ${percent}% free`)).toBeVisible();
  };
  try {
    await page.goto('/alerts');
    await page.getByRole('button', { name: 'Add channel' }).click();
    await page.getByLabel('Name').fill('on-call');
    await page.getByLabel('URL').fill(`${hook.url}/s3cret`);
    await inspect(page, 'alert-channel');
    await page.getByRole('button', { name: 'Add', exact: true }).click();
    await setFreeDisk('100');
    await page.getByRole('button', { name: 'Edit on-call' }).click();
    await expect(page.getByLabel('URL')).toHaveValue('${ON_CALL_WEBHOOK}');
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByRole('button', { name: 'Send a test to on-call' }).click();
    await expect(page.getByRole('button', { name: 'Test sent to on-call' })).toBeVisible();
    expect(hook.posts).toContainEqual(expect.objectContaining({ path: '/s3cret' }));

    await expect(page.getByRole('list', { name: 'Firing' })).toContainText('Low disk');
    await inspect(page, 'alerts');
    expect(await page.content()).not.toContain('s3cret');
    await setFreeDisk('0.001');
    await page.getByRole('button', { name: 'Remove on-call' }).click();
    await page.getByRole('dialog').getByRole('button', { name: 'Remove' }).click();
    await expect(page.getByText('Alerts are only shown here.')).toBeVisible();
  } finally {
    hook.stop();
  }
});
