apiVersion: v2
name: tailrace
description: Change data capture from database logs, delivered exactly once
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.25.0-0'
