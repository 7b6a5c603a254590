"""Reported scales: conversion tables and reporting rules."""
