import { consoleOrigin, requireActor } from '@/app/auth';
import { EditFolders, EditSingleSignOn, TurnOffSingleSignOn } from '@/components/access/settings-forms';
import { Facts } from '@/components/facts';
import { PageHeader, Section } from '@/components/page-header';
import { showAllowedFolders } from '@/server/control/access/folders';
import { showSingleSignOn, type SingleSignOn } from '@/server/control/access/single-sign-on';
import { ROLE_TITLES, roles } from '@/server/schemas/roles';

export const metadata = { title: 'Settings' };

export default async function SettingsPage() {
  const actor = await requireActor('admin');
  const [folders, provider] = await Promise.all([showAllowedFolders(actor), showSingleSignOn(actor)]);
  const redirectUri = `${consoleOrigin()}/api/auth/callback/sso`;
  const providerActions = (
    <>
      {provider && <TurnOffSingleSignOn />}
      <EditSingleSignOn current={provider} redirectUri={redirectUri} />
    </>
  );

  return (
    <>
      <PageHeader title="Settings">How people log in, and what they may reach on this host.</PageHeader>
      <Section title="Single sign-on" note="Through an OpenID Connect provider." actions={providerActions}>
        <Facts
          facts={provider ? factsOf(provider, redirectUri) : { State: 'Off. Everyone logs in with a password.' }}
        />
        {provider && !process.env.TAILRACE_CONSOLE_URL && (
          <p className="text-xs text-muted">
            If people reach the console under another address than {consoleOrigin()}, start Tailrace with that address
            in <code>TAILRACE_CONSOLE_URL</code>.
          </p>
        )}
      </Section>
      <Section
        title="Allowed folders"
        note="Connections made in the console or the API may name no others."
        actions={<EditFolders folders={folders} />}
      >
        <Facts
          facts={{
            'For file targets': <List items={folders.targets} />,
            'For certificates': <List items={folders.certificates} />,
          }}
        />
      </Section>
    </>
  );
}

function factsOf({ issuer, clientId, scopes, groupsClaim, groups, defaultRole }: SingleSignOn, redirectUri: string) {
  const mapped = roles.filter((role) => groups[role]?.length);
  return {
    Issuer: issuer,
    'Client ID': clientId,
    'Redirect URI': redirectUri,
    Scopes: scopes,
    'Groups claim': groupsClaim,
    ...Object.fromEntries(mapped.map((role) => [`${ROLE_TITLES[role]} groups`, groups[role]!.join(', ')])),
    [mapped.length > 0 ? 'Everyone else' : 'New users']: defaultRole ? ROLE_TITLES[defaultRole] : 'Is refused',
  };
}

function List({ items }: { items: string[] }) {
  if (items.length === 0) return <span className="text-muted">None</span>;
  return items.map((item, at) => (
    <code key={at} className="block text-xs/5">
      {item}
    </code>
  ));
}
