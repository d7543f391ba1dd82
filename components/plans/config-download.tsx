import { DownloadButton } from '@/components/button';

export function ConfigDownload({ yaml, label, small }: { yaml: string; label: string; small?: boolean }) {
  const href = `data:application/yaml;charset=utf-8,${encodeURIComponent(yaml)}`;
  return (
    <DownloadButton small={small} download="tailrace.yaml" href={href}>
      {label}
    </DownloadButton>
  );
}
